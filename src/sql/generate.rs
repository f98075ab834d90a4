//! Taking IDs.

use pgrx::prelude::*;
use snowflake_core::id::Id;

use super::types::Regclass;
use crate::error::{Error, OrRaise};
use crate::sequence::Sequence;
use crate::{backends, generator};

#[pg_extern(volatile, parallel_unsafe)]
fn snowflake_next() -> i64 {
    generator::next().get()
}

#[pg_extern(volatile, parallel_unsafe)]
fn snowflake_next_batch(n: i64) -> SetOfIterator<'static, i64> {
    let count = u64::try_from(n).map_err(|_| Error::NegativeCount(n)).or_raise();
    SetOfIterator::new(generator::Batch::new(count).map(Id::get))
}

#[pg_extern(volatile, parallel_restricted)]
fn snowflake_last() -> i64 {
    backends::own_last_id().ok_or(Error::NoLastId).or_raise().get()
}

#[pg_extern(volatile, parallel_unsafe)]
fn snowflake_nextval(sequence: Regclass) -> i64 {
    let (sequence, id) = (Sequence(sequence.0), generator::next().get());
    let max = sequence.max().ok_or(Error::NotASequence).or_raise();
    if max < id {
        return Err(Error::SequenceTooSmall { max }).or_raise();
    }
    // A real `nextval` checks the caller's rights, and makes this the sequence that `lastval`
    // reads. What `setval` then stores for this session, no other session can disturb.
    sequence.step();
    sequence.set(id);
    id
}

//! Taking IDs.

use pgrx::prelude::*;
use snowflake_core::Id;

use crate::error::{Error, OrRaise};
use crate::state::backends;
use crate::{generator, lastval};

#[pg_extern(volatile, parallel_unsafe)]
fn snowflake_next() -> i64 {
    lastval::note(generator::next().get())
}

#[pg_extern(volatile, parallel_unsafe)]
fn snowflake_next_batch(n: i64) -> SetOfIterator<'static, i64> {
    let count = u64::try_from(n).map_err(|_| Error::NegativeCount(n)).or_raise();
    SetOfIterator::new(generator::Batch::new(count).map(Id::get).map(lastval::note))
}

#[pg_extern(volatile, parallel_restricted)]
fn snowflake_last() -> i64 {
    backends::own_last_id().ok_or(Error::NoLastId).or_raise().get()
}

//! Issues IDs. The usual call is here: a clock read and a compare-and-swap under a permit.

mod permit;
mod prepare;

use std::num::NonZeroU32;

use pgrx::pg_sys;
use rand::Rng;
use snowflake_core::id::Id;
use snowflake_core::word::Run;

use crate::backends::Count;
use crate::error::OrRaise;
use crate::{clock, random};
use permit::{Claimant, Held};
pub use prepare::config;

#[inline(always)]
pub fn next() -> Id {
    let (run, claimant) = claim(NonZeroU32::MIN);
    claimant.slot.note_issued(run.first);
    run.first
}

#[inline(always)]
fn claim(most: NonZeroU32) -> (Run, Claimant) {
    try_claim(most).unwrap_or_else(|| prepare::until(|| try_claim(most)).or_raise())
}

#[inline(always)]
fn try_claim(most: NonZeroU32) -> Option<(Run, Claimant)> {
    let now = clock::wall();
    let Held { permit, claimant } = permit::held()?;
    // SAFETY: a flag of this process. It is also set throughout recovery.
    if unsafe { pg_sys::XactReadOnly } || !claimant.is_current() {
        return None;
    }
    let run = claimant.shared.word.0.claim(&permit, now, most, draw_sequence)?;
    if run.fills_tick {
        claimant.slot.add(Count::FullTicks, 1);
    }
    #[cfg(debug_assertions)]
    assert_rising(permit.node(), run.first);
    Some((run, claimant))
}

#[cold]
fn draw_sequence() -> u32 {
    random::draw(Rng::next_u32)
}

/// Keeps its own history, so that it also catches a word that was set back.
#[cfg(debug_assertions)]
fn assert_rising(node: snowflake_core::id::NodeNumber, id: Id) {
    use std::cell::RefCell;
    use std::collections::BTreeMap;

    thread_local!(static LAST: RefCell<BTreeMap<snowflake_core::id::NodeNumber, Id>> = RefCell::default());
    let last = LAST.with_borrow_mut(|last| last.insert(node, id));
    assert!(last < Some(id), "{id} does not exceed {last:?}, the last ID of {node}");
}

/// Yields a given number of IDs, and claims up to a tick's worth at a time.
pub struct Batch {
    left: u64,
    claimed: Option<(Run, Claimant)>,
}

impl Batch {
    pub fn new(count: u64) -> Self {
        Self { left: count, claimed: None }
    }
}

impl Iterator for Batch {
    type Item = Id;

    fn next(&mut self) -> Option<Id> {
        let most = NonZeroU32::new(self.left.try_into().unwrap_or(u32::MAX))?;
        // A cursor can keep a run for long, past a `snowflake_advance` or a change of settings.
        let kept = self.claimed.filter(|(_, claimant)| claimant.is_current());
        let (run, claimant) = kept.unwrap_or_else(|| claim(most));
        self.claimed = run.rest().map(|rest| (rest, claimant));
        self.left -= 1;
        claimant.slot.note_issued(run.first);
        Some(run.first)
    }
}

//! Issues IDs. The usual call is here: a clock read and a compare-and-swap under a permit.

mod permit;
mod prepare;

use std::num::NonZeroU32;

use rand::Rng;
use snowflake_core::id::Id;
use snowflake_core::word::Run;

use crate::backends::Count;
use crate::error::OrRaise;
use crate::{clock, random};
use permit::Claimant;
pub use prepare::config;

#[inline(always)]
pub fn next() -> Id {
    let (id, claimant) = claim_in_window().unwrap_or_else(|| {
        let (run, claimant) = claim(NonZeroU32::MIN);
        (run.first, claimant)
    });
    claimant.slot.note_issued(id);
    id
}

#[inline(always)]
fn claim_in_window() -> Option<(Id, Claimant)> {
    let now = clock::wall();
    let (window, claimant) = permit::window().filter(|(_, claimant)| claimant.may_claim())?;
    let id = claimant.shared.word.0.claim_in(&window, now)?;
    #[cfg(debug_assertions)]
    assert_rising(id);
    Some((id, claimant))
}

#[inline(never)]
fn claim(most: NonZeroU32) -> (Run, Claimant) {
    try_claim(most).unwrap_or_else(|| prepare::until(|| try_claim(most)).or_raise())
}

fn try_claim(most: NonZeroU32) -> Option<(Run, Claimant)> {
    let (permit, claimant) = permit::held().filter(|(_, claimant)| claimant.may_claim())?;
    let run = claimant.shared.word.0.claim(&permit, clock::wall(), most, draw_sequence)?;
    permit::open_window(permit.window(&run), claimant);
    if run.fills_tick {
        claimant.slot.add(Count::FullTicks, 1);
    }
    #[cfg(debug_assertions)]
    assert_rising(run.first);
    Some((run, claimant))
}

fn draw_sequence() -> u32 {
    random::draw(Rng::next_u32)
}

/// Keeps its own history, so that it also catches a word that was set back.
#[cfg(debug_assertions)]
fn assert_rising(id: Id) {
    use std::cell::RefCell;
    use std::collections::BTreeMap;

    thread_local!(static LAST: RefCell<BTreeMap<snowflake_core::id::NodeNumber, Id>> = RefCell::default());
    let (permit, _) = permit::held().expect("an ID is claimed under a permit");
    let node = permit.node();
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
        let kept = self.claimed.filter(|(_, claimant)| claimant.may_claim());
        let (run, claimant) = kept.unwrap_or_else(|| claim(most));
        self.claimed = run.rest().map(|rest| (rest, claimant));
        self.left -= 1;
        claimant.slot.note_issued(run.first);
        Some(run.first)
    }
}

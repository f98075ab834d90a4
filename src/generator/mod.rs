//! Issues IDs. The usual call is here: a clock read and a compare-and-swap under a permit.

mod batch;
mod permit;
mod prepare;

use std::num::NonZeroU32;

use rand::Rng;
use snowflake_core::id::Id;
use snowflake_core::word::{Permit, Run};

use crate::backends::Count;
use crate::error::OrRaise;
use crate::{clock, random};
pub use batch::Batch;
use permit::Claimant;
pub use permit::is_read_only;
pub use prepare::{config, writable};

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
    let held = permit::held().filter(|(_, claimant)| claimant.may_claim());
    let attempt = |permit, claimant| try_claim(permit, claimant, most);
    held.and_then(|(permit, claimant)| attempt(permit, claimant))
        .unwrap_or_else(|| prepare::until(attempt).or_raise())
}

fn try_claim(permit: Permit, claimant: Claimant, most: NonZeroU32) -> Option<(Run, Claimant)> {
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

//! Many IDs from few swaps.

use std::num::NonZeroU32;

use snowflake_core::id::Id;
use snowflake_core::word::Run;

use super::permit::Claimant;

/// Yields a given number of IDs, and claims up to a tick's worth at a time.
pub struct Batch {
    left: u64,
    most_per_claim: u32,
    /// The last ID yielded, and the rest of its run.
    claimed: Option<(Id, Run, Claimant)>,
}

impl Batch {
    pub fn new(count: u64) -> Self {
        Self { left: count, most_per_claim: u32::MAX, claimed: None }
    }

    fn kept_run(&mut self) -> Option<(Run, Claimant)> {
        let (last, run, claimant) = self.claimed?;
        if claimant.slot.last_id() != Some(last) {
            // The session takes other IDs between rows, and its IDs must keep rising. To drop a
            // tick's worth on every row would slow it to one row a tick.
            self.most_per_claim = 1;
            return None;
        }
        // A cursor can keep a run for long, past a `snowflake_advance` or a change of settings.
        claimant.may_claim().then_some((run, claimant))
    }
}

impl Iterator for Batch {
    type Item = Id;

    fn next(&mut self) -> Option<Id> {
        let kept = self.kept_run();
        let most = NonZeroU32::new(self.left.min(self.most_per_claim.into()) as u32)?;
        let (run, claimant) = kept.unwrap_or_else(|| super::claim(most));
        self.claimed = run.rest().map(|rest| (run.first, rest, claimant));
        self.left -= 1;
        claimant.slot.note_issued(run.first);
        Some(run.first)
    }
}

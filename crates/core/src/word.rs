//! The last ID as one atomic word, and the usual call that moves it on without a lock.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicI64, Ordering};

use crate::id::{Id, NodeNumber, Tick};
use crate::layout::Field;
use crate::rule::{Origin, Rule};
use crate::time::WallTime;

const STOPPED: i64 = i64::MIN;

/// The whole ID, node number included: a process that pauses across a change of identity then
/// fails its swap, where with a bare tick and sequence it could reissue an old ID.
#[derive(Debug)]
pub struct Word(AtomicI64);

/// A process's leave to issue IDs of one node number in a range of ticks. It cannot go stale in a
/// harmful way, because the horizons that cover the range are never lowered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permit {
    rule: Rule,
    node: NodeNumber,
    earliest: Tick,
    latest: Tick,
    // The rest is worked out once, to keep the usual call short.
    node_mask: i64,
    node_bits: i64,
    lead_micros: i64,
}

/// Consecutive IDs of one tick, which belong to the caller alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub first: Id,
    /// Whether the run ends with the tick's last sequence.
    pub fills_tick: bool,
    count: NonZeroU32,
    step: i64,
}

impl Word {
    pub const fn stopped() -> Self {
        Self(AtomicI64::new(STOPPED))
    }

    /// The last ID, or the horizon from which the node resumed.
    pub fn last(&self) -> Id {
        Id(self.0.load(Ordering::SeqCst) & !STOPPED)
    }

    pub(crate) fn stop(&self) {
        self.0.fetch_or(STOPPED, Ordering::SeqCst);
    }

    pub(crate) fn go_on(&self) {
        self.0.fetch_and(!STOPPED, Ordering::SeqCst);
    }

    pub(crate) fn resume_above(&self, horizon: Id) {
        self.0.store(horizon.0, Ordering::SeqCst);
    }

    /// Takes up to `most` IDs with one swap. `None` means that nothing changed, and that the
    /// caller must ask the node what to do.
    #[inline(always)]
    pub fn claim(
        &self,
        permit: &Permit,
        now: WallTime,
        most: NonZeroU32,
        random: impl Fn() -> u32,
    ) -> Option<Run> {
        let mut seen = self.0.load(Ordering::Acquire);
        loop {
            let run = permit.run_after(seen, now, most, &random)?;
            let last = run.last().0;
            debug_assert!(run.first.0 > seen, "an ID must exceed the last of its node number");
            match self.0.compare_exchange_weak(seen, last, Ordering::AcqRel, Ordering::Acquire) {
                Ok(_) => return Some(run),
                Err(current) => seen = current,
            }
        }
    }
}

impl Permit {
    pub(crate) fn new(rule: Rule, node: NodeNumber, earliest: Tick, latest: Tick) -> Self {
        let layout = &rule.layout;
        let placed = |region, machine| {
            layout.placed(Field::Region, region) | layout.placed(Field::Machine, machine)
        };
        Self {
            rule,
            node,
            earliest,
            latest: latest.min(layout.last_tick()),
            node_mask: STOPPED | placed(layout.max(Field::Region), layout.max(Field::Machine)),
            node_bits: placed(node.region, node.machine),
            lead_micros: i64::try_from(rule.policy.max_lead.as_micros()).unwrap_or(i64::MAX),
        }
    }

    pub fn node(&self) -> NodeNumber {
        self.node
    }

    #[inline(always)]
    fn run_after(
        &self,
        word: i64,
        now: WallTime,
        most: NonZeroU32,
        random: impl Fn() -> u32,
    ) -> Option<Run> {
        if word & self.node_mask != self.node_bits {
            return None;
        }
        let (layout, last) = (&self.rule.layout, Id(word));
        let candidate = self.rule.candidate(last, self.earliest, now);
        let lead_limit = now.unix_micros.saturating_add(self.lead_micros);
        if candidate.tick > self.latest || layout.start_of(candidate.tick).unix_micros > lead_limit
        {
            return None;
        }
        let step = layout.sequence_step();
        let first = match candidate.origin {
            Origin::LastId => Id(word + step),
            _ => layout.compose(candidate.tick, self.node, self.rule.opening_sequence(random)),
        };
        let spare = layout.max(Field::Sequence) - layout.field_of(first, Field::Sequence);
        let more = spare.min(most.get() - 1);
        let count = NonZeroU32::MIN.saturating_add(more);
        Some(Run { first, fills_tick: more == spare, count, step })
    }
}

impl Run {
    #[inline]
    fn last(&self) -> Id {
        Id(self.first.0 + self.step * i64::from(self.count.get() - 1))
    }

    /// The run without its first ID.
    #[inline]
    pub fn rest(self) -> Option<Self> {
        let count = NonZeroU32::new(self.count.get() - 1)?;
        Some(Self { first: Id(self.first.0 + self.step), count, ..self })
    }
}

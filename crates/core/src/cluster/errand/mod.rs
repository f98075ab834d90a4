//! What SQL asks of the store, other than the lease. An errand reads, decides, and writes at most
//! one record. After a conflict it starts over.

mod run;

use rand::Rng;
pub use run::{Run, Step};

use super::keys::Cluster;
use super::lease::Terms;
use super::records::{self, Charter, Counter, Slot, Tenancy, Token};
use super::segment::{Block, MAX_SEGMENTS, MAX_STEP, SegmentName};
use super::store::{Scope, Snapshot, Write};
use super::trouble::{Holder, Trouble};
use crate::excerpt::Remark;
use crate::id::NodeNumber;
use crate::time::WallTime;

/// The most slots that `snowflake_nodes` lists.
pub const MAX_LISTED_SLOTS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errand {
    Init {
        first_time: bool,
        caller: Caller,
    },
    Release {
        number: NodeNumber,
        force: bool,
        now: WallTime,
    },
    ListSlots,
    /// `seen` is how far this server has seen the counter rise.
    CreateSegment {
        counter: SegmentRow,
        seen: i64,
        caller: Caller,
    },
    /// As many steps as give each of `callers` a value. With none, fetches ahead.
    Reserve {
        name: SegmentName,
        callers: i64,
        seen: i64,
    },
    ListSegments,
}

/// The server that an errand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caller {
    pub now: WallTime,
    pub granted_until: Option<WallTime>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Whether anything had to change.
    Done(bool),
    Block(Block),
    Slots(Vec<SlotRow>),
    Segments(Vec<SegmentRow>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotRow {
    pub number: NodeNumber,
    pub owner: Option<(Token, Holder)>,
    pub granted_until: WallTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SegmentRow {
    pub name: SegmentName,
    pub next: i64,
    pub step: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrandError {
    Trouble(Trouble),
    /// Other servers kept writing first, or the store kept this errand waiting.
    TooSlow,
    NotFirstTime,
    StillGranted {
        number: NodeNumber,
        holder: Option<Holder>,
        until: WallTime,
    },
    TooManySlots,
    SegmentExists(SegmentName),
    SegmentMissing {
        name: SegmentName,
        seen: i64,
    },
    SegmentLowered {
        name: SegmentName,
        next: i64,
        seen: i64,
    },
    StartTooLow {
        name: SegmentName,
        seen: i64,
    },
    StartAfterLoss(SegmentName),
    SegmentUsedUp(SegmentName),
    TooManySegments,
}

impl From<Trouble> for ErrandError {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

/// The answer holds once the write, if there is one, is acknowledged.
type Decision = Result<(Option<Write>, Answer), ErrandError>;

impl Errand {
    fn reads(&self, cluster: &Cluster) -> Vec<Scope> {
        let charter = Scope::Record(cluster.charter());
        match self {
            // The cluster's record last, or the slots taken after a rival's call would seem to lack it.
            Self::Init { .. } | Self::CreateSegment { .. } => {
                vec![Scope::Below(cluster.root()), charter]
            }
            Self::Release { number, .. } => vec![Scope::Record(cluster.slot(*number)), charter],
            Self::ListSlots => vec![Scope::Below(cluster.root())],
            Self::ListSegments => {
                vec![Scope::Below(cluster.segments())]
            }
            Self::Reserve { name, .. } => vec![Scope::Record(cluster.segment(name))],
        }
    }

    fn decide(&self, terms: &Terms, snapshot: &Snapshot, rng: &mut impl Rng) -> Decision {
        let mut context = Context { terms, snapshot, rng };
        match *self {
            Self::Init { first_time, caller } => context.init(first_time, caller),
            Self::Release { number, force, now } => context.release(number, force, now),
            Self::ListSlots => Ok((None, Answer::Slots(context.slots()?))),
            Self::CreateSegment { counter, seen, caller } => context.create(counter, seen, caller),
            Self::Reserve { name, callers, seen } => context.reserve(name, callers, seen),
            Self::ListSegments => Ok((None, Answer::Segments(context.segments()?))),
        }
    }
}

struct Context<'a, R> {
    terms: &'a Terms,
    snapshot: &'a Snapshot,
    rng: &'a mut R,
}

impl<R: Rng> Context<'_, R> {
    /// Whether the cluster has ever been in use, as far as the store and the caller show.
    fn has_past(&self, caller: Caller) -> bool {
        let has_slots = self.snapshot.keys().any(|key| self.terms.cluster.slot_at(key).is_some());
        has_slots || caller.granted_until.is_some()
    }

    fn init(&mut self, first_time: bool, caller: Caller) -> Decision {
        let Terms { cluster, layout, .. } = *self.terms;
        match records::charter(self.snapshot, &cluster.charter(), layout) {
            Ok(_) => return Ok((None, Answer::Done(false))),
            Err(Trouble::NoCluster) => {}
            Err(trouble) => return Err(trouble.into()),
        }
        if first_time && self.has_past(caller) {
            return Err(ErrandError::NotFirstTime);
        }
        // Known grants count too: the forgotten ones may date from a longer lease than today's.
        let known = self.slots().unwrap_or_default().into_iter().map(|row| row.granted_until);
        let longest =
            known.chain(caller.granted_until).fold(self.terms.grant_end(caller.now), WallTime::max);
        let closed_until = (!first_time).then(|| longest.plus(self.terms.skew()));
        let charter = Charter { layout, closed_until };
        let write = records::replace(self.snapshot, cluster.charter(), &charter, self.rng);
        Ok((Some(write), Answer::Done(true)))
    }

    fn release(&mut self, number: NodeNumber, force: bool, now: WallTime) -> Decision {
        let Terms { cluster, layout, lead, .. } = *self.terms;
        let charter = records::charter(self.snapshot, &cluster.charter(), layout)?;
        let key = cluster.slot(number);
        let unknown =
            |until| Tenancy { owner: None, granted_after: layout.epoch(), granted_until: until };
        let (tenancy, is_held) = match records::tenancy(self.snapshot, &key) {
            Ok(Some(tenancy)) => (tenancy.clone(), tenancy.owner.is_some()),
            Ok(None) => {
                let closed = charter.closed_until.filter(|until| *until >= now);
                (unknown(closed.unwrap_or(now)), closed.is_some())
            }
            Err(Trouble::BadRecord { newer: None, .. }) if force => (unknown(now.plus(lead)), true),
            Err(trouble) => return Err(trouble.into()),
        };
        if !is_held {
            return Ok((None, Answer::Done(false)));
        }
        let Tenancy { owner, granted_after, granted_until: until } = tenancy;
        if until >= now && !force {
            let holder = owner.as_ref().map(|owner| owner.holder());
            return Err(ErrandError::StillGranted { number, holder, until });
        }
        // A dead holder's clock got no further than this one, unless its record shows it to have
        // been ahead. Then it stopped before its next renewal.
        let ahead = owner.map(|owner| owner.renewed_at).filter(|time| *time > now);
        let died =
            ahead.map_or(now, |time| time.plus(self.terms.renewal_interval() + self.terms.skew()));
        let granted_until = until.min(died.plus(lead)).max(granted_after);
        let slot = Slot::Granted(Tenancy { owner: None, granted_after, granted_until });
        Ok((Some(records::replace(self.snapshot, key, &slot, self.rng)), Answer::Done(true)))
    }

    fn slots(&self) -> Result<Vec<SlotRow>, ErrandError> {
        let mut rows = Vec::new();
        for (key, entry) in self.snapshot {
            let Some(number) = self.terms.cluster.slot_at(key) else { continue };
            if let Slot::Granted(Tenancy { owner, granted_until, .. }) = records::parse(key, entry)?
            {
                let owner = owner.map(|owner| (owner.token, owner.holder()));
                rows.push(SlotRow { number, owner, granted_until });
            }
        }
        rows.sort_by_key(|row| row.number);
        if rows.len() > MAX_LISTED_SLOTS { Err(ErrandError::TooManySlots) } else { Ok(rows) }
    }

    fn segment_at(&self, key: &str) -> Result<Option<SegmentRow>, Trouble> {
        let Some(entry) = self.snapshot.get(key) else { return Ok(None) };
        let Counter { name, next, step } = records::parse(key, entry)?;
        let is_sound = |name: &SegmentName| {
            self.terms.cluster.segment(name).as_str() == key
                && next >= 0
                && (1..=MAX_STEP).contains(&step)
        };
        let name = SegmentName::new(&name).filter(is_sound);
        let name = name.ok_or(Trouble::BadRecord { key: Remark::of(key), newer: None })?;
        Ok(Some(SegmentRow { name, next, step }))
    }

    fn segments(&self) -> Result<Vec<SegmentRow>, Trouble> {
        self.snapshot.keys().filter_map(|key| self.segment_at(key).transpose()).collect()
    }

    /// Also mends a counter that this server knows to have been set back.
    fn create(&mut self, counter: SegmentRow, seen: i64, caller: Caller) -> Decision {
        let (cluster, SegmentRow { name, next: start, step }) = (self.terms.cluster, counter);
        let has_lost_data = match records::find::<Charter>(self.snapshot, &cluster.charter())? {
            Some(charter) => charter.closed_until >= Some(caller.now),
            None => self.has_past(caller),
        };
        let prefix = format!("{}/", cluster.segments().as_str());
        let count = self.snapshot.keys().filter(|key| key.starts_with(&prefix)).count();
        match self.segment_at(cluster.segment(&name).as_str())? {
            Some(row) if row.next >= seen => Err(ErrandError::SegmentExists(name)),
            _ if start < seen => Err(ErrandError::StartTooLow { name, seen }),
            // As a script would that creates whatever is missing.
            None if start <= 1 && has_lost_data => Err(ErrandError::StartAfterLoss(name)),
            None if count >= MAX_SEGMENTS => Err(ErrandError::TooManySegments),
            _ => Ok((Some(self.set_counter(name, start, step)), Answer::Done(true))),
        }
    }

    fn reserve(&mut self, name: SegmentName, callers: i64, seen: i64) -> Decision {
        let row = self.segment_at(self.terms.cluster.segment(&name).as_str())?;
        let SegmentRow { next, step, .. } =
            row.ok_or(ErrandError::SegmentMissing { name, seen })?;
        if next < seen {
            return Err(ErrandError::SegmentLowered { name, next, seen });
        }
        if next == i64::MAX {
            return Err(ErrandError::SegmentUsedUp(name));
        }
        let steps = if step == 1 { callers } else { (callers - 1).max(0) / step + 1 };
        let end = next.saturating_add(steps * step);
        let block = Block { start: next, end, is_tickets: step == 1 };
        Ok((Some(self.set_counter(name, end, step)), Answer::Block(block)))
    }

    fn set_counter(&mut self, name: SegmentName, next: i64, step: i64) -> Write {
        let counter = Counter { name: name.as_str().into(), next, step };
        records::replace(self.snapshot, self.terms.cluster.segment(&name), &counter, self.rng)
    }
}

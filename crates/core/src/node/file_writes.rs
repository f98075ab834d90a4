//! The exchange between callers, who need the file moved on, and the worker, who writes it.

use super::Node;
use crate::horizon::REACH;
use crate::horizon::file::Record;
use crate::id::Tick;
use crate::time::WallTime;

#[derive(Clone, Copy, Debug)]
pub(super) struct Writes {
    requested: Option<Tick>,
    failures: u64,
    last_errno: i32,
}

impl Writes {
    pub(super) const NONE: Self = Self { requested: None, failures: 0, last_errno: 0 };

    pub(super) fn forget_request(&mut self) {
        self.requested = None;
    }
}

/// A record that is on its way to the disk. Only one may be, at any time.
#[derive(Debug)]
pub struct FileWrite {
    pub record: Record,
}

impl Node {
    /// Asks for the file to cover a tick that a plan named.
    pub fn request_write(&mut self, tick: Tick) {
        self.writes.requested = self.writes.requested.max(Some(tick));
    }

    /// The count of failed writes, and the last one's error number.
    pub fn write_failures(&self) -> (u64, i32) {
        (self.writes.failures, self.writes.last_errno)
    }

    /// Takes up the open request, if there is one that the file does not yet meet.
    pub fn begin_write(&mut self, now: WallTime) -> Option<FileWrite> {
        let requested = self.writes.requested.take()?;
        let (rule, number) = (self.config.ok()?.rule, self.number()?);
        let layout = rule.layout;
        // A request made under a clock that has since been set back must not burn the future.
        let tick = requested.min(layout.tick_at(now.plus(rule.policy.max_lead)));
        let needed = Tick(tick.0 + layout.ticks_in(REACH / 2)).min(layout.last_tick());
        let covered = self.horizon().map(|horizon| layout.tick_of(horizon));
        if tick < Tick::FIRST || covered >= Some(needed) {
            return None;
        }
        let mut ledger = self.ledger;
        ledger.extend(&layout, number, tick);
        Some(FileWrite { record: Record { layout, switch: self.switch, ledger } })
    }

    /// Report success only after the sync: from here on IDs are issued up to the new horizon, and
    /// a crash must find it.
    pub fn end_write(&mut self, write: FileWrite, outcome: Result<(), i32>) {
        match outcome {
            Ok(()) => {
                self.ledger = write.record.ledger;
                self.former_layout = None;
            }
            Err(errno) => {
                self.writes.failures += 1;
                self.writes.last_errno = errno;
            }
        }
    }
}

//! Every reason for which the generator says no.

use crate::cluster::trouble::Trouble;
use crate::horizon::Keeper;
use crate::horizon::file::FileError;
use crate::id::{Id, NodeNumber};
use crate::layout::Layout;
use crate::rule::Origin;
use crate::settings::SettingError;
use crate::time::WallTime;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The background worker has not yet read the settings and the horizon file.
    Starting,
    Setting(SettingError),
    File(FileError),
    FileNotWritten {
        errno: i32,
    },
    FileTooSlow,
    /// Without trouble, a slot is still being sought.
    NoLease(Option<Trouble>),
    GrantEnded {
        until: WallTime,
        trouble: Option<Trouble>,
    },
    ClockBehind(Lag),
    BeforeEpoch {
        epoch: WallTime,
        now: WallTime,
    },
    LayoutUsedUp {
        end: WallTime,
    },
    OtherLayout {
        database: Layout,
        server: Layout,
    },
    LayoutTooLow {
        keeper: Keeper,
        old: Layout,
        new: Layout,
        highest: Id,
    },
    NoPlaceForHorizon {
        keeper: Keeper,
        node: NodeNumber,
        places: usize,
        free_at: WallTime,
    },
    AdvanceTooFar {
        id: Id,
        time: WallTime,
        now: WallTime,
    },
}

/// The clock has not reached the time of the next ID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lag {
    pub now: WallTime,
    pub needed: WallTime,
    pub origin: Origin,
}

//! Where a cluster's records lie in a store.

use std::fmt::{self, Write};

use arrayvec::ArrayString;

use super::segment::SegmentName;
use crate::id::NodeNumber;
use crate::pasted;

/// The path below which every cluster has its records.
pub const ROOT: &str = "/id-generators";
/// The longest name of a cluster, the same as for a name in PostgreSQL.
pub const MAX_NAME_BYTES: usize = 63;

/// A path of letters, digits and `-_.`, which every store takes as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordKey(String);

impl RecordKey {
    /// The whole path, beginning with [`ROOT`].
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A cluster, by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cluster(ArrayString<MAX_NAME_BYTES>);

impl Cluster {
    /// Reads a cluster's name, and folds it to lower case. Otherwise a server that was given `Prod`
    /// would form a cluster of its own, and take node numbers that are in use in `prod`.
    pub fn parse(text: &str) -> Option<Self> {
        let name = pasted::trim(text).to_ascii_lowercase();
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        ArrayString::from(&name).ok().filter(|_| is_plain).map(Self)
    }

    /// The path below which all of this cluster's records lie.
    pub fn root(&self) -> RecordKey {
        RecordKey(format!("{ROOT}/{self}"))
    }

    /// The key of the cluster's own record, which has its layout.
    pub fn record(&self) -> RecordKey {
        RecordKey(format!("{ROOT}/{self}/cluster"))
    }

    /// The path below which one region's slots lie.
    pub fn region(&self, region: u32) -> RecordKey {
        RecordKey(format!("{ROOT}/{self}/{region}"))
    }

    /// The key of the record that says who holds a node number.
    pub fn slot(&self, number: NodeNumber) -> RecordKey {
        RecordKey(format!("{ROOT}/{self}/{}/{}", number.region, number.machine))
    }

    /// The path below which the segments' counters lie.
    pub fn segments(&self) -> RecordKey {
        RecordKey(format!("{ROOT}/{self}/segments"))
    }

    /// The key of a segment's counter. The name is written in hexadecimal, so that no name can
    /// reach another record with a slash or dots.
    pub fn segment(&self, name: &SegmentName) -> RecordKey {
        let mut key = self.segments().0 + "/";
        for byte in name.as_str().bytes() {
            let _ = write!(key, "{byte:02x}");
        }
        RecordKey(key)
    }

    /// The node number, if the key is exactly that of a slot.
    pub fn slot_at(&self, key: &str) -> Option<NodeNumber> {
        let rest = key.strip_prefix(ROOT)?.strip_prefix('/')?.strip_prefix(self.0.as_str())?;
        let (region, machine) = rest.strip_prefix('/')?.split_once('/')?;
        let number =
            |text: &str| text.parse().ok().filter(|_| text == "0" || !text.starts_with(['0', '+']));
        Some(NodeNumber { region: number(region)?, machine: number(machine)? })
    }
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

//! Reads and writes the directory file, which tells a data directory from a copy of it.

use std::path::Path;
use std::time::Duration;

use rand::Rng;
use snowflake_core::Node;
use snowflake_core::directory::{Directory, Start};
use snowflake_core::horizon::{FileError, StateFile};

use crate::state_file::{self, DIRECTORY as NAME};
use crate::{durable, horizon_file};

/// Makes the node for this start, and first brings the directory file up to date. If that write
/// fails, the driver repeats it later.
pub fn start_node(folder: &Path, start: &Start, rng: &mut impl Rng) -> Result<Node, FileError> {
    let found =
        state_file::read(folder, StateFile::Directory)?.and_then(|bytes| Directory::decode(&bytes));
    let last_used = || horizon_file::read(folder).ok()??.last_used();
    let directory = Directory::at_start(found, start, last_used, rng);
    let is_stored = found == Some(directory) || write(folder, &directory).is_ok();
    Ok(Node::new(directory, is_stored))
}

/// Returns the time that one sync took, or the error number.
pub(crate) fn write(folder: &Path, directory: &Directory) -> Result<Duration, i32> {
    durable::replace(folder, NAME, directory.encode().as_bytes()).map_err(durable::errno)
}

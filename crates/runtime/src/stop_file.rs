//! Leaves a clean stop in a node's folder, and takes it up at the next start. Nothing here is synced,
//! and no failure is reported: what is lost only makes the next start wait, as after a crash.

use std::fs;
use std::path::Path;

use snowflake_core::directory::StartKind;
use snowflake_core::horizon::DatabaseTable;
use snowflake_core::node::CleanStop;

use crate::{horizon_file, state_file};

const NAME: &str = "snowflake_id.stop";

/// Lowers the horizon file, and writes the stop file if the databases need it. A write that is still
/// under way may raise the horizon again, or be overwritten: no ID relies on it. A horizon file that an
/// operator has removed stays away.
pub fn write(folder: &Path, stop: &CleanStop) {
    let Ok(Some(file)) = horizon_file::read(folder) else { return };
    if let Some(lowered) = stop.lower(file) {
        let _ = horizon_file::overwrite(folder, &lowered);
    }
    if stop.has_databases() {
        let _ = fs::write(folder.join(NAME), stop.encode());
    }
}

/// Reads the stop file into the table, and removes it, so that no backup or later start finds it.
pub fn take(folder: &Path, kind: StartKind, databases: &mut DatabaseTable<'_>) {
    let path = folder.join(NAME);
    let stop =
        state_file::read_path(&path).ok().flatten().and_then(|bytes| CleanStop::decode(&bytes));
    if let (Some(stop), Ok(()), Ok(Some(file))) =
        (stop, fs::remove_file(path), horizon_file::read(folder))
    {
        stop.resume(kind, &file, databases);
    }
}

//! Reads and writes the lease file, which keeps the token and the grant.

use snowflake_core::horizon::{FileError, StateFile};

use crate::{Folder, durable, state_file};

/// The file's bytes, or `None` if there is none.
pub fn read(folder: &Folder) -> Result<Option<Vec<u8>>, FileError> {
    folder.path().map_or(Ok(None), |path| state_file::read(path, StateFile::Lease))
}

pub(crate) fn write(folder: &Folder, text: &str) -> Result<(), i32> {
    let Some(path) = folder.for_writing()? else { return Ok(()) };
    durable::replace(path, state_file::LEASE, text.as_bytes()).map(drop).map_err(durable::errno)
}

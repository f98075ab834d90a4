//! Reads a node's files at its start. Only a file that is not there counts as missing.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use snowflake_core::horizon::{FileError, FileFault, StateFile};

use crate::durable::errno;

pub(crate) const HORIZON: &str = "snowflake_id.horizon";
pub(crate) const DIRECTORY: &str = "snowflake_id.directory";
pub(crate) const LEASE: &str = "snowflake_id.lease";
/// Far more than any of the files needs.
pub(crate) const MAX_BYTES: usize = 1 << 20;

pub(crate) fn name(file: StateFile) -> &'static str {
    match file {
        StateFile::Horizon => HORIZON,
        StateFile::Directory => DIRECTORY,
        StateFile::Lease => LEASE,
    }
}

pub(crate) fn read(folder: &Path, file: StateFile) -> Result<Option<Vec<u8>>, FileError> {
    read_path(&folder.join(name(file))).map_err(|fault| FileError::Unusable(file, fault))
}

pub(crate) fn read_path(path: &Path) -> Result<Option<Vec<u8>>, FileFault> {
    let unreadable = |error: io::Error| FileFault::Unreadable(errno(error));
    // Without the flag, opening a pipe would wait for a writer.
    let file = match File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path) {
        // A link that leads nowhere may be to a volume that is not mounted yet.
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
        opened => opened.map_err(unreadable)?,
    };
    if !file.metadata().map_err(unreadable)?.is_file() {
        return Err(FileFault::NotRegular);
    }
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() > MAX_BYTES { Err(FileFault::TooLong) } else { Ok(Some(bytes)) }
}

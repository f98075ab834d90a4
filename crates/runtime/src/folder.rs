//! Where a node keeps its files.

use std::ffi::CStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use snowflake_core::directory::Location;

use crate::durable::errno;
use crate::folder_lock::FolderLock;

/// The folder of a node's files. Each thread that writes there shares it, so its lock is released
/// only after the last write.
#[derive(Debug)]
pub struct Folder {
    path: Option<PathBuf>,
    lock: Option<FolderLock>,
}

impl Folder {
    /// No folder, which only a leased node may have. It is a new owner at each start, so its grant
    /// begins after all that it ever issued, and no file has to outlast it.
    pub const NONE: Self = Self { path: None, lock: None };

    /// A folder that no other node uses. A lock that ensures this is held until the folder is dropped.
    pub fn new(path: impl Into<PathBuf>, lock: Option<FolderLock>) -> Self {
        Self { path: Some(path.into()), lock }
    }

    /// The path, if there is a folder.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The same, once the folder is known to be still this node's. The error is a number.
    pub fn for_writing(&self) -> Result<Option<&Path>, i32> {
        let renew = |(lock, path): (&FolderLock, _)| lock.renew(path).map_err(errno);
        self.lock.as_ref().zip(self.path()).map(renew).transpose().map(|_| self.path())
    }
}

/// Where a folder lies. `witness` is a file in it that a restore makes anew. A part that cannot be
/// read will differ from the stored one, so the folder counts as a copy. That is the safe side.
pub fn location(folder: &Path, witness: &str, host: String, port: u16) -> Location {
    let witness = fs::metadata(folder.join(witness)).ok();
    let born = witness.as_ref().and_then(|it| it.created().ok()?.duration_since(UNIX_EPOCH).ok());
    Location {
        host,
        port,
        directory: fs::canonicalize(folder).unwrap_or_default().to_string_lossy().into(),
        inode: witness.map_or(0, |witness| witness.ino()),
        born: born.map(|born| born.as_nanos() as u64),
    }
}

/// The name of this host.
#[allow(unsafe_code, reason = "the C library gives the name that PostgreSQL and `hostname` see")]
pub fn host_name() -> String {
    let mut host = [0u8; 256];
    // SAFETY: the buffer is longer than the length given, so it keeps a closing zero.
    unsafe { libc::gethostname(host.as_mut_ptr().cast(), host.len() - 1) };
    CStr::from_bytes_until_nul(&host).unwrap_or_default().to_string_lossy().into()
}

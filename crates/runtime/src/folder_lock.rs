//! Keeps a second node out of a folder, also if the folder is removed under the first.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use snowflake_core::NodeNumber;

/// Held until it is dropped, or the process ends.
#[derive(Debug)]
pub struct FolderLock {
    /// The folder itself is locked, since a lock file could be removed under its holder.
    folder: Mutex<File>,
    /// So can the folder, and a new one of its name would have no horizon. Under a static number this
    /// holds a name in the kernel, which cannot be removed. Nothing is sent to it.
    _name: Option<UnixDatagram>,
}

impl FolderLock {
    /// Locks the folder at a canonical path, or gives `None` if another node has it.
    pub fn try_take(path: &Path, number: Option<NodeNumber>) -> io::Result<Option<Self>> {
        // Containers that share a network may each have a folder of this path, but not one number.
        let bind = |NodeNumber { region, machine }| {
            let path = crc32fast::hash(path.as_os_str().as_bytes());
            let name = format!("snowflake_id/{path:08x}/{region}/{machine}");
            UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(name)?)
        };
        let lock = number.map(bind).transpose();
        match lock.and_then(|_name| Ok(Self { folder: Mutex::new(lock_folder(path)?), _name })) {
            Err(error) if matches!(error.kind(), ErrorKind::AddrInUse | ErrorKind::WouldBlock) => {
                Ok(None)
            }
            lock => lock.map(Some),
        }
    }

    /// Makes the folder again if it was removed, and locks it if it was replaced. This fails if
    /// another node was first.
    pub(crate) fn renew(&self, path: &Path) -> io::Result<()> {
        let mut folder = self.folder.lock().unwrap_or_else(PoisonError::into_inner);
        let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
        if fs::metadata(path).map(identity).ok() != Some(identity(folder.metadata()?)) {
            make(path)?;
            *folder = lock_folder(path).map_err(|error| match error.kind() {
                ErrorKind::WouldBlock => io::Error::from_raw_os_error(libc::EBUSY),
                _ => error,
            })?;
        }
        Ok(())
    }
}

/// Makes a folder so that a crash cannot undo that, and take the horizon with it.
pub fn make(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    let path = fs::canonicalize(path)?;
    for parent in path.ancestors().skip(1).filter_map(|parent| File::open(parent).ok()) {
        let _ = parent.sync_all();
    }
    Ok(())
}

fn lock_folder(path: &Path) -> io::Result<File> {
    let folder = File::open(path)?;
    folder.try_lock()?;
    Ok(folder)
}

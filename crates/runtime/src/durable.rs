//! Files that must survive a crash.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

/// Replaces a file by writing a draft and renaming it, so that a crash leaves either the old
/// contents or the new. The draft is synced before the rename, or a crash could leave the name on
/// an empty file. The folder is synced after it, or a crash could undo the rename. After an error
/// either contents may be there, and may not survive a crash. Returns the time that one of the two
/// syncs took.
pub fn replace(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<Duration> {
    let (start, draft) = (Instant::now(), folder.join(format!("{name}.tmp")));
    // What lies under the draft's name could be a pipe, which would never open.
    let _ = fs::remove_file(&draft);
    let mut file = File::create_new(&draft)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(draft, folder.join(name))?;
    File::open(folder)?.sync_all().map(|()| start.elapsed() / 2)
}

pub fn errno(error: io::Error) -> i32 {
    error.raw_os_error().unwrap_or(libc::EIO)
}

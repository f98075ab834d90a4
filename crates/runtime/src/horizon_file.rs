//! Reads and writes the horizon file.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use snowflake_core::horizon::{FILE_BYTES, FileError, HorizonFile, StateFile};

use crate::durable::{self, errno};
use crate::state_file::{self, HORIZON as NAME};

/// Reads the file in `folder`. It gives `None` if there is none, as on a new server.
pub fn read(folder: &Path) -> Result<Option<HorizonFile>, FileError> {
    state_file::read(folder, StateFile::Horizon)?.map(|it| HorizonFile::decode(&it)).transpose()
}

/// Returns once the file is on the disk, with the time that one sync took. The error is the
/// operating system's number.
pub(crate) fn write(folder: &Path, contents: &HorizonFile) -> Result<Duration, i32> {
    let start = Instant::now();
    // The file is opened each time, so that it is made again if someone has removed it. All of it
    // is written each time, because after a failed sync the kernel may have dropped the earlier
    // write, and a second sync alone would prove nothing.
    let sync_time = match overwrite(folder, contents) {
        Ok(file) => file.sync_data().map(|()| start.elapsed()),
        Err(error) if error.kind() == ErrorKind::NotFound => create(folder, &contents.encode()),
        Err(error) => Err(error),
    };
    sync_time.map_err(errno)
}

/// Overwrites the file in place, without a sync.
pub(crate) fn overwrite(folder: &Path, contents: &HorizonFile) -> io::Result<File> {
    // Without the flag, opening a pipe would wait for a reader.
    let file =
        File::options().write(true).custom_flags(libc::O_NONBLOCK).open(folder.join(NAME))?;
    file.write_all_at(&contents.encode(), 0)?;
    if file.metadata()?.len() > FILE_BYTES as u64 {
        file.set_len(FILE_BYTES as u64)?;
    }
    Ok(file)
}

/// Creates the file so that it appears whole or not at all, since an empty one would count as
/// damaged.
fn create(folder: &Path, bytes: &[u8]) -> io::Result<Duration> {
    // After a failure the file's name may not be durable. Later writes would overwrite the file
    // without syncing the folder, and a crash could then lose it. So it is removed, and the next
    // write creates it again.
    durable::replace(folder, NAME, bytes).inspect_err(|_| {
        let _ = fs::remove_file(folder.join(NAME));
    })
}

#[cfg(test)]
mod tests {
    use snowflake_core::Layout;
    use snowflake_core::horizon::{Horizons, REACH};

    use super::*;

    #[test]
    fn a_missing_file_is_new_and_a_long_one_is_damaged_until_it_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout::parse("default").unwrap();
        let contents =
            HorizonFile { layout, switch: None, horizons: Horizons::EMPTY, reach: REACH };
        assert_eq!(read(folder.path()), Ok(None));
        write(folder.path(), &contents).unwrap();
        assert_eq!(read(folder.path()), Ok(Some(contents)));
        fs::write(folder.path().join(NAME), [contents.encode(); 2].concat()).unwrap();
        assert_eq!(read(folder.path()), Err(FileError::WrongSize));
        write(folder.path(), &contents).unwrap();
        assert_eq!(read(folder.path()), Ok(Some(contents)));
    }
}

//! Makes and locks a state folder, and starts a node from its files.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use snowflake_core::directory::{Location, Start, StartKind};
use snowflake_core::horizon::HorizonFile;
use snowflake_core::{Node, NodeNumber};
use snowflake_runtime::folder_lock::{self, FolderLock};
use snowflake_runtime::{Folder, clock, directory_file, folder, horizon_file};

use crate::options::seeded;
use crate::{Error, Options, Refusal};

/// An empty file that is never replaced, so that its time of birth tells the folder from a copy.
const WITNESS: &str = "snowflake_id.birth";
/// A generator that has just been dropped or killed may hold the lock a moment longer.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// What a generator finds at its start.
pub struct Found {
    pub folder: Folder,
    pub location: Location,
    pub node: Node,
    pub horizons: Option<HorizonFile>,
}

pub fn open(options: &Options, is_leased: bool) -> Result<Found, Error> {
    let (host, port) = (folder::host_name(), options.port);
    let Some(path) = &options.state_dir else {
        let location = Location { host, port, directory: String::new(), inode: 0, born: None };
        return Ok(Found { folder: Folder::NONE, location, node: Node::STARTING, horizons: None });
    };
    let unusable = |cause| Error::StateDir(path.clone(), cause);
    folder_lock::make(path).map_err(unusable)?;
    // The program may change its working directory later.
    let path = fs::canonicalize(path).map_err(unusable)?;
    let [number, _] = options.own_numbers();
    let lock = lock(&path, number.filter(|_| !is_leased))?;
    match File::create_new(path.join(WITNESS)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(unusable(error)),
        _ => {}
    }
    let start = Start {
        kind: StartKind::Plain,
        location: folder::location(&path, WITNESS, host, port),
        system: 0,
        numbers: options.own_numbers(),
        now: clock::wall(),
    };
    Ok(Found {
        node: directory_file::start_node(&path, &start, &mut seeded()?).map_err(Refusal::File)?,
        horizons: horizon_file::read(&path).map_err(Refusal::File)?,
        folder: Folder::new(path, Some(lock)),
        location: start.location,
    })
}

fn lock(path: &Path, number: Option<NodeNumber>) -> Result<FolderLock, Error> {
    let start = Instant::now();
    loop {
        match FolderLock::try_take(path, number) {
            Ok(Some(lock)) => return Ok(lock),
            Ok(None) if start.elapsed() > LOCK_TIMEOUT => {
                return Err(Error::StateDirLocked(path.into()));
            }
            Ok(None) => sleep(Duration::from_millis(20)),
            Err(cause) => return Err(Error::StateDir(path.into(), cause)),
        }
    }
}

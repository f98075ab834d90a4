//! A file that is there but cannot be read stops IDs, not the server, and is never taken for a missing one.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use snowflake_tests::{Coordinator, Server, Service, StoreKind};

/// A way to put something unreadable at a path, with the words of its error.
type Fault = (fn(&Path), &'static str);

const FAULTS: [Fault; 5] = [
    (
        |path| File::create(path).unwrap().set_permissions(Permissions::from_mode(0o000)).unwrap(),
        "Permission denied",
    ),
    (|path| File::create(path).unwrap().set_len(3 << 30).unwrap(), "longer than"),
    (
        |path| assert!(Command::new("mkfifo").arg(path).status().unwrap().success()),
        "not a regular file",
    ),
    (|path| symlink("/dev/zero", path).unwrap(), "not a regular file"),
    (|path| symlink("unmounted", path).unwrap(), "No such file"),
];
const NAMES: [&str; 3] = ["snowflake_id.directory", "snowflake_id.lease", "snowflake_id.horizon"];

#[test]
fn the_server_names_it_and_goes_on_once_it_is_back() {
    let coordinator = Coordinator::start(StoreKind::Redis);
    let mut server = Server::new().with_coordinator(&coordinator.address()).ready();
    let mut last =
        server.connect().number("SELECT snowflake_next() FROM snowflake_cluster_init(true)");
    for (name, (fault, words)) in
        NAMES.into_iter().flat_map(|name| FAULTS.map(|fault| (name, fault)))
    {
        server.stop();
        let (path, aside) = (server.data().join(name), server.path("aside"));
        fs::rename(&path, &aside).unwrap();
        fault(&path);
        server.start();
        let mut session = server.connect();
        let may_pass = ["Permission denied", "No such file"].contains(&words);
        session.refuses_id(if may_pass { "58000" } else { "XX001" }, &[name, words]);
        fs::rename(&aside, &path).unwrap();
        if !may_pass {
            server.reload();
        }
        session.wait_for_status("can_issue, number_in_doubt", "t|f");
        assert!(std::mem::replace(&mut last, session.next_id()) < last);
    }
}

#[test]
fn a_copy_is_still_noticed_once_its_directory_file_can_be_read() {
    let server = Server::with(&[]);
    server.connect().next_id();
    let mut copy = server.base_backup();
    let path = copy.data().join(NAMES[0]);
    fs::set_permissions(&path, Permissions::from_mode(0o000)).unwrap();
    copy.start();
    copy.connect().refuses_id("58000", &[NAMES[0]]);
    fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
    copy.connect().wait_for_status("can_issue, number_in_doubt", "t|t");
}

#[test]
fn a_pipe_in_place_of_the_stop_file_or_a_draft_holds_nothing_up() {
    let mut server = Server::with(&[]);
    server.stop();
    for name in ["snowflake_id.stop", "snowflake_id.horizon.tmp"] {
        FAULTS[2].0(&server.data().join(name));
    }
    server.start();
    server.connect().next_id();
}

#[test]
fn the_service_names_it_and_does_not_start() {
    let coordinator = Coordinator::start(StoreKind::Redis);
    let folder = Service::new(&[]);
    for (name, (fault, words)) in
        NAMES.into_iter().flat_map(|name| FAULTS.map(|fault| (name, fault)))
    {
        let _ = fs::remove_file(folder.path(name));
        fault(&folder.path(name));
        let mut serve = Service::program(&[
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--coordinator",
            &coordinator.address(),
        ]);
        let output = serve.arg("--state-dir").arg(folder.path("")).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && error.contains(name) && error.contains(words),
            "{error}"
        );
        fs::remove_file(folder.path(name)).unwrap();
    }
}

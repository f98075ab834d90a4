//! One member of a Patroni cluster, with the server that Patroni makes and runs.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::daemon::Daemon;
use crate::{Coordinator, Session, eventually, free_endpoint, install};

pub struct Patroni {
    /// First, so that it can still print its log when it is dropped.
    daemon: Daemon,
    home: TempDir,
    address: String,
}

impl Patroni {
    /// Returns once the member's server takes connections. `packages` is a folder of Python
    /// packages, and `shared` the configuration that all members have in common.
    pub fn start(packages: &Path, etcd: &Coordinator, name: &str, shared: &str) -> Self {
        let home = install::folder();
        let path = |name: &str| home.path().join(name);
        let (api, server) = (api_endpoint(), free_endpoint());
        let own = format!(
            include_str!("patroni.yml"),
            name = name,
            etcd = etcd.endpoint(),
            api = api,
            server = server,
            home = home.path().display(),
            bindir = install::bindir().display(),
        );
        // Patroni merges the files of a folder.
        fs::create_dir(path("config")).expect("a folder");
        fs::write(path("config/shared.yml"), shared).expect("write");
        fs::write(path("config/own.yml"), own).expect("write");
        // The servers' owner may be unable to read the checkout, and the umask may be strict.
        install::run(Command::new("cp").arg("-R").arg(packages).arg(path("packages")));
        install::run(
            Command::new("chmod").args(["-R", "a+rX"]).args(["config", "packages"].map(path)),
        );

        let mut daemon = Daemon::logging_to(path("log"));
        // `-S` hides the system's packages, among which may be another Patroni.
        let mut python = install::command("/usr/bin/python3");
        python.args(["-S", "-m", "patroni"]).arg(path("config"));
        daemon.launch(python.env("PYTHONPATH", path("packages")).env("HOME", home.path()));
        let address = format!(
            "host={} port={} user=postgres dbname=postgres",
            home.path().display(),
            server.port()
        );
        let mut member = Self { daemon, home, address };
        member.daemon.wait_until(|| Session::open(&member.address).is_ok());
        member
    }

    pub fn connect(&self) -> Session {
        Session::open(&self.address).expect("a connection")
    }

    /// Ends Patroni and then its server, so that neither hands anything over.
    pub fn crash(&mut self) {
        self.daemon.kill();
        // The server is not Patroni's child. This signals the process ID in its data directory,
        // and fails if it has already ended.
        let mut stop = install::program("pg_ctl");
        stop.args(["stop", "--mode=immediate", "--pgdata"]).arg(self.home.path().join("data"));
        let _ = stop.output();
    }
}

/// Python looks up the name of the address that it serves on, and only this one needs no DNS.
fn api_endpoint() -> SocketAddr {
    eventually("a free port", || {
        TcpListener::bind((Ipv4Addr::LOCALHOST, free_endpoint().port())).ok()?.local_addr().ok()
    })
}

impl Drop for Patroni {
    fn drop(&mut self) {
        self.crash();
    }
}

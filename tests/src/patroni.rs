//! One member of a Patroni cluster, with the server that Patroni makes and runs.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Child, Command};

use tempfile::TempDir;

use crate::{Coordinator, Session, eventually, free_endpoint, install, log};

pub struct Patroni {
    home: TempDir,
    port: u16,
    process: Child,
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

        let output = File::create(path("log")).expect("a log");
        // `-S` hides the system's packages, among which may be another Patroni.
        let process = install::command("/usr/bin/python3")
            .args(["-S", "-m", "patroni"])
            .arg(path("config"))
            .env("PYTHONPATH", path("packages"))
            .env("HOME", home.path())
            .stdout(output.try_clone().expect("a log"))
            .stderr(output)
            .spawn()
            .expect("python3");
        let mut member = Self { home, port: server.port(), process };
        eventually("Patroni's server", || {
            assert_eq!(member.process.try_wait().expect("wait"), None, "Patroni did not start");
            member.try_connect().ok()
        });
        member
    }

    fn try_connect(&self) -> Result<Session, postgres::Error> {
        let (home, port) = (self.home.path().display(), self.port);
        Session::open(&format!("host={home} port={port} user=postgres dbname=postgres"))
    }

    pub fn connect(&self) -> Session {
        self.try_connect().expect("a connection")
    }

    /// Ends Patroni and then its server, so that neither hands anything over.
    pub fn crash(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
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
        log::print_end_if_panicking("Patroni member", &self.home.path().join("log"));
    }
}

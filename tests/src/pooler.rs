//! PgBouncer in transaction mode, in front of one server.

use std::fs::File;
use std::path::Path;
use std::process::Child;

use crate::{Server, Session, eventually, install};

pub struct Pooler {
    process: Child,
    address: String,
}

impl Pooler {
    pub fn start(server: &Server, connections: u32) -> Self {
        let home = server.path("");
        let settings = format!(
            "[databases]\npostgres = {}\n[pgbouncer]\nunix_socket_dir = {}\nlisten_port = 6432\n\
             auth_type = any\npool_mode = transaction\ndefault_pool_size = {connections}\n",
            server.address(),
            home.display()
        );
        server.write("pgbouncer.ini", settings);
        // Debian puts it in a folder that an ordinary user's PATH lacks.
        let program = Some("/usr/sbin/pgbouncer").filter(|path| Path::new(path).exists());
        let process = install::command(program.unwrap_or("pgbouncer"))
            .arg(server.path("pgbouncer.ini"))
            .stderr(File::create(server.path("pgbouncer.log")).expect("a log"))
            .spawn()
            .expect("pgbouncer");
        let address = format!("host={} port=6432 user=postgres dbname=postgres", home.display());
        let pooler = Self { process, address };
        eventually("PgBouncer", || Session::open(&pooler.address).ok());
        pooler
    }

    pub fn connect(&self) -> Session {
        Session::open(&self.address).expect("a connection")
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

//! PgBouncer in transaction mode, in front of one server.

use std::path::Path;

use crate::daemon::Daemon;
use crate::{Server, Session, install};

pub struct Pooler {
    _daemon: Daemon,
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
        let mut daemon = Daemon::logging_to(server.path("pgbouncer.log"));
        daemon.launch(
            install::command(program.unwrap_or("pgbouncer")).arg(server.path("pgbouncer.ini")),
        );
        let address = format!("host={} port=6432 user=postgres dbname=postgres", home.display());
        daemon.wait_until(|| Session::open(&address).is_ok());
        Self { _daemon: daemon, address }
    }

    pub fn connect(&self) -> Session {
        Session::open(&self.address).expect("a connection")
    }
}

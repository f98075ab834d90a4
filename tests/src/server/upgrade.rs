//! Servers of an earlier major version, and `pg_upgrade`.

use std::fs;

use super::Server;
use crate::install;

impl Server {
    /// As `new`, but of the version in `SNOWFLAKE_OLD_BINDIR`.
    pub fn of_old_version() -> Self {
        let mut server = Self::new();
        server.bindir = install::old_bindir();
        fs::remove_dir_all(server.data()).expect("remove");
        install::initdb(&server.bindir, &server.data());
        server
    }

    /// A stopped server of the present version, with this one's settings and data and a true clock.
    pub fn upgraded(&self) -> Self {
        assert!(self.postmaster.is_none(), "still running");
        let mut new = Self::new();
        new.settings = self.settings.clone();
        new.write_settings();

        // It runs in the new server's folder, where it can put its sockets and logs.
        let mut command = new.program("pg_upgrade");
        command.arg("--old-bindir").arg(&self.bindir).arg("--new-bindir").arg(&new.bindir);
        command.arg("--old-datadir").arg(self.data()).arg("--new-datadir").arg(new.data());
        let output = command.arg("--no-sync").output().expect("pg_upgrade");
        // It reports its failures on standard output.
        let report = [output.stdout, output.stderr].concat();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&report));
        new
    }
}

//! Servers made from another: backups, clones and standbys.

use super::Server;
use crate::install;

impl Server {
    /// A stopped copy with the same settings, made by `pg_basebackup`.
    pub fn base_backup(&self) -> Self {
        let mut copy = Self::without_data();
        copy.settings = self.settings.clone();
        let data = format!("--pgdata={}", copy.data().display());
        self.run("pg_basebackup", &["--checkpoint=fast", "--no-sync", &data]);
        copy
    }

    /// A stopped copy of a stopped or crashed server, with the same settings, made by `cp`.
    pub fn copy_of_data(&self) -> Self {
        assert!(self.postmaster.is_none(), "still running");
        let mut copy = Self::without_data();
        copy.settings = self.settings.clone();
        copy.has_fake_clock = self.has_fake_clock;
        install::copy_folder(&self.data(), &copy.data());
        copy
    }

    /// A running standby with the same settings.
    pub fn standby(&self) -> Self {
        let mut standby = self.base_backup();
        standby.follow(self);
        standby
    }

    /// Starts as a standby of `primary`.
    pub fn follow(&mut self, primary: &Self) {
        self.set("primary_conninfo", &primary.address());
        self.write("data/standby.signal", "");
        self.start();
    }

    pub fn catch_up_with(&self, primary: &Self) {
        let position = primary.connect().text("SELECT pg_current_wal_flush_lsn()");
        self.connect().wait_for(&format!("SELECT pg_last_wal_replay_lsn() >= '{position}'"), "t");
    }

    pub fn promote(&self) {
        assert_eq!(self.connect().text("SELECT pg_promote()"), "t");
    }
}

//! A stock server with the SQL edition's file in place of the extension.

use super::Server;
use crate::Session;

/// The SQL edition's file.
pub const SQL_FILE: &str = include_str!("../../../sql/standalone/snowflake_id.sql");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edition {
    Native,
    Sql,
}

impl Server {
    /// As `ready`, without the library. An ordinary role runs the file, and gives `arguments` to
    /// `snowflake_configure`.
    pub fn ready_with_sql_edition(mut self, arguments: &str) -> Self {
        self.unset("shared_preload_libraries").start();
        let mut session = self.connect();
        session.run("CREATE ROLE app; ALTER DATABASE postgres OWNER TO app; SET ROLE app");
        session.run(SQL_FILE);
        session.run(&format!("SELECT snowflake_configure({arguments})"));
        session.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next())");
        self
    }

    /// As `ready`, with either edition, which the ordinary role `app` installs in its own database.
    pub fn ready_for_owner(mut self, edition: Edition) -> Self {
        if edition == Edition::Sql {
            let layout = self.settings.get("snowflake_id.layout").map_or("default", String::as_str);
            let numbers =
                ["region", "machine"].map(|it| &self.settings[&format!("snowflake_id.{it}")]);
            let arguments = format!(
                "region => {}, machine => {}, layout => '{layout}'",
                numbers[0], numbers[1]
            );
            return self.ready_with_sql_edition(&arguments);
        }
        self.start();
        self.connect().run("CREATE ROLE app; ALTER DATABASE postgres OWNER TO app");
        self.connect_as("app").create_extension();
        self
    }

    pub fn connect_as(&self, role: &str) -> Session {
        let mut session = self.connect();
        session.run(&format!("SET SESSION AUTHORIZATION {role}"));
        session
    }

    pub fn preloads_library(&self) -> bool {
        self.settings.contains_key("shared_preload_libraries")
    }
}

//! IDs reach clients exactly: through JavaScript, the binary protocol, and `lastval`.

use std::error::Error;
use std::io::{Read, Write};
use std::process::Command;

use postgres::types::{FromSql, Type};
use snowflake_tests::Server;

const ID: i64 = 1_161_380_288_898_609_914;

#[test]
fn only_the_snowflake_type_survives_javascript() {
    let server = Server::with(&[]);
    let mut session = server.connect();
    for (column_type, rows_found) in [("bigint", 0), ("snowflake", 1)] {
        session.run(&format!(
            "CREATE TABLE posts (id {column_type}); INSERT INTO posts VALUES ({ID})"
        ));
        let json = session.text("SELECT to_json(posts) FROM posts");
        let script = "process.stdout.write(String(JSON.parse(process.argv[1]).id))";
        let id = String::from_utf8(
            Command::new("node").args(["-e", script, &json]).output().unwrap().stdout,
        )
        .unwrap();
        assert_eq!(
            session.number(&format!("SELECT count(*) FROM posts WHERE id = '{id}'")),
            rows_found
        );
        session.run("DROP TABLE posts");
    }
}

/// What a driver needs for the type: its name, and `bigint`'s codec.
struct Snowflake(i64);

impl FromSql<'_> for Snowflake {
    fn from_sql(_: &Type, bytes: &[u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        i64::from_sql(&Type::INT8, bytes).map(Self)
    }

    fn accepts(sql_type: &Type) -> bool {
        sql_type.name() == "snowflake"
    }
}

#[test]
fn binary_copy_and_the_binary_protocol_are_exact() {
    let server = Server::with(&[]);
    let mut session = server.connect();
    session.run("CREATE TABLE sent (id snowflake); CREATE TABLE received (id snowflake)");
    let (client, ids) = (&mut session.client, [0, ID, i64::MAX]);
    for id in ids {
        client.execute("INSERT INTO sent VALUES ($1::bigint)", &[&id]).unwrap();
    }
    let mut bytes = Vec::new();
    client
        .copy_out("COPY sent TO STDOUT (FORMAT binary)")
        .unwrap()
        .read_to_end(&mut bytes)
        .unwrap();
    for table in ["received", "t"] {
        let mut writer =
            client.copy_in(&format!("COPY {table} FROM STDIN (FORMAT binary)")).unwrap();
        writer.write_all(&bytes).unwrap();
        assert_eq!(writer.finish().unwrap(), 3);
    }
    for id in ids {
        let row = client
            .query_one(
                "SELECT received.id FROM received JOIN t USING (id) WHERE received.id = $1",
                &[&id],
            )
            .unwrap();
        assert_eq!(row.get::<_, Snowflake>(0).0, id);
    }
}

#[test]
fn nextval_feeds_currval_and_lastval_in_each_session() {
    let server = Server::with(&[]);
    let (mut first, mut second) = (server.connect(), server.connect());
    first.run("CREATE TABLE other (id serial); CREATE SEQUENCE s; ALTER TABLE t ALTER id SET DEFAULT snowflake_nextval('s')");
    first.run("INSERT INTO other DEFAULT VALUES");
    let ids = [first.insert(1)[0], second.insert(1)[0]];
    for (mut session, id) in [first, second].into_iter().zip(ids) {
        assert_eq!(
            session.text("SELECT lastval(), currval('s'), snowflake_last()"),
            format!("{id}|{id}|{id}")
        );
    }
}

#[test]
fn nextval_needs_rights_and_a_wide_sequence() {
    let server = Server::with(&[]);
    let mut session = server.connect();
    session.run("CREATE ROLE app; CREATE SEQUENCE s; CREATE SEQUENCE small AS integer");
    session.refuses("SELECT snowflake_nextval('small')", "2200H", &["2147483647", "AS bigint"]);
    session.refuses("SELECT snowflake_nextval('t')", "42809", &[]);
    session.refuses("SET LOCAL ROLE app; SELECT snowflake_nextval('s')", "42501", &[]);
    assert_eq!(session.text("SELECT s.is_called, small.is_called FROM s, small"), "f|f");
    session.run("GRANT UPDATE, USAGE ON s TO app; SET ROLE app");
    assert_eq!(
        session.number("SELECT snowflake_nextval('s')"),
        session.number("SELECT currval('s')")
    );
}

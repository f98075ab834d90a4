//! The manual's recipe for each driver inserts a row and reads its ID back exactly.

use std::path::Path;
use std::process::Command;

use snowflake_tests::Server;

use crate::recipes::{block, fill, installed};

const PAGE: &str = include_str!("../../docs/clients.md");

/// With the machine lowest every ID is odd, so none survives a floating-point number by luck.
fn server() -> Server {
    Server::with(&[("snowflake_id.layout", "time:41 sequence:12 region:5 machine:5")])
}

/// Runs a client that must succeed, and gives what it printed.
#[track_caller]
fn run(server: &Server, client: &mut Command) -> String {
    client.env("PGHOST", server.path("")).env("PGUSER", "postgres").env("PGDATABASE", "postgres");
    let output = client.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

/// Runs a program of `tests/clients`, which must print the IDs of the rows that it adds.
#[track_caller]
fn assert_python_prints_ids(server: &Server, program: &str, table: &str, rows: usize) {
    let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("clients").join(program);
    let printed = run(server, Command::new(installed("python/bin/python")).arg("-B").arg(program));
    let mut session = server.connect();
    let ids = format!("SELECT id FROM {table} ORDER BY id");
    assert_eq!(printed, session.text(&ids));
    assert_eq!(printed.lines().count(), rows);
    assert_eq!(printed.lines().last().unwrap(), session.status("last_id"));
}

#[test]
fn node_postgres_gives_strings() {
    let program = include_str!("../clients/node_postgres.mjs");
    assert_eq!(block(PAGE, "pg.Pool"), program);
    let server = server();
    let mut session = server.connect();
    for column_type in ["bigint", "snowflake"] {
        session.run(&fill(block(PAGE, "CREATE TABLE"), "bigint", column_type));
        // As text, because Node.js looks for packages beside a program's file.
        let mut node = Command::new("node");
        node.current_dir(installed("node")).args(["--input-type=module", "--eval", program]);
        let printed = run(&server, &mut node);
        let id = session.status("last_id");
        assert_eq!(printed, format!(r#"{{"id":"{id}","item":"tea"}}"#));
        session.run("DROP TABLE orders");
    }
}

#[test]
fn psycopg_gives_integers() {
    assert_eq!(block(PAGE, "import psycopg"), include_str!("../clients/with_psycopg.py"));
    let server = server();
    server.connect().run(&format!("{} TRUNCATE orders", block(PAGE, "CREATE TABLE")));
    assert_python_prints_ids(&server, "with_psycopg.py", "orders", 1);
}

#[test]
fn django_migrates_and_reads_its_db_default() {
    let model = include_str!("../clients/django_project/shop/models.py");
    assert_eq!(block(PAGE, "from django"), model);
    assert_python_prints_ids(&server(), "django_project/main.py", "shop_order", 4);
}

#[test]
fn sqlalchemy_creates_and_reads_its_server_default() {
    assert_eq!(block(PAGE, "from sqlalchemy"), include_str!("../clients/with_sqlalchemy.py"));
    assert_python_prints_ids(&server(), "with_sqlalchemy.py", "orders", 1);
}

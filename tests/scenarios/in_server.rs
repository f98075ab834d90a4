//! Runs the `#[pg_test]` functions of `pgrx-tests/`.

use snowflake_tests::Server;

use crate::library;

#[test]
fn pg_tests() {
    let server = Server::new().with_real_clock().ready();
    let tests = library::test_symbols();
    assert!(!tests.is_empty(), "the library was built without the pg_test feature");
    let mut failures = Vec::new();
    for symbol in &tests {
        let sql = format!(
            "BEGIN;
             CREATE FUNCTION pg_test() RETURNS void LANGUAGE c AS 'snowflake_id', '{symbol}';
             SELECT pg_test();
             ROLLBACK"
        );
        if let Err(failure) = server.connect().try_text(&sql) {
            failures.push(format!("{symbol}: {}", failure.text));
        }
    }
    assert!(failures.is_empty(), "of {} tests:\n{}", tests.len(), failures.join("\n"));
}

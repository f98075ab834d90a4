//! Tests that run inside a server, each in a transaction that is rolled back. The `pg_test` feature
//! builds them into the library, and `tests/scenarios/in_server.rs` runs them.

mod backfill;
mod decoding;
mod generating;
mod snowflake_type;
mod sortable;
mod text_forms;
mod time_ranges;

use pgrx::prelude::*;

/// The first column of the first row, as text.
fn text(query: &str) -> String {
    let query = format!("SELECT value::text FROM ({query}) AS result (value)");
    Spi::get_one::<String>(&query).expect(&query).expect("a value that is not NULL")
}

#[track_caller]
fn assert_true(query: &str) {
    assert_eq!(text(query), "true", "{query}");
}

fn run(statement: &str) {
    Spi::run(statement).expect(statement);
}

/// Asserts that a statement fails with this SQLSTATE, a hint, and these words.
#[track_caller]
fn assert_refused(statement: &str, code: &str, words: &str) {
    run("CREATE OR REPLACE FUNCTION pg_temp.failure(statement text) RETURNS text LANGUAGE plpgsql AS $$
         DECLARE detail text; hint text;
         BEGIN
             EXECUTE statement;
             RETURN 'no error';
         EXCEPTION WHEN OTHERS THEN
             GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
             RETURN concat_ws(' ', SQLSTATE, SQLERRM, detail, 'HINT:' || nullif(hint, ''));
         END $$");
    let failure = text(&format!("SELECT pg_temp.failure({})", pgrx::spi::quote_literal(statement)));
    let is_right =
        failure.starts_with(code) && failure.contains(words) && failure.contains("HINT:");
    assert!(is_right, "{statement}: {failure}");
}

/// The plan of a query, after running it.
fn plan(query: &str) -> String {
    let explain = format!("EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) {query}");
    Spi::connect_mut(|client| {
        let lines = client.update(&explain, None, &[]).expect(query);
        lines.filter_map(|line| line.get::<String>(1).expect("text")).collect::<Vec<_>>().join("\n")
    })
}

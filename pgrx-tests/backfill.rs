use pgrx::prelude::*;

use super::{assert_refused, run, text};

#[pg_test]
fn a_crowded_tick_spills_and_keeps_the_order() {
    run("CREATE TABLE old AS
         SELECT timestamptz '2021-03-04 05:06:07Z' + (n / 10000) * interval '1 ms' AS created_at
         FROM generate_series(0, 10099) AS n ORDER BY random();
         INSERT INTO old VALUES ('2022-01-01Z'), (NULL);
         CREATE TABLE new AS
         SELECT created_at, snowflake_backfill(created_at, 3, 31) OVER (ORDER BY created_at) AS id FROM old");
    let summary = "SELECT (count(*), count(DISTINCT id), bool_and(created_at >= before), max(snowflake_time(id) - created_at))
                   FROM (SELECT *, lag(created_at) OVER (ORDER BY id) AS before FROM new) AS rows";
    assert_eq!(text(summary), "(10102,10101,t,00:00:00.002)");
    assert_eq!(text("SELECT max(id) = snowflake_make('2022-01-01Z', 3, 31, 0) FROM new"), "true");
}

#[pg_test]
fn takes_a_layout_and_starts_afresh_when_run_again() {
    let query = "SELECT string_agg((
                     SELECT max(id) FROM (
                         SELECT snowflake_backfill(to_timestamp(4 - n), 0, 0, 'time:40 sequence:4 tick=1s epoch=0') OVER () AS id
                         FROM generate_series(1, 3)) AS ids)::text, ' ')
                 FROM generate_series(1, 2) AS n";
    assert_eq!(text(query), "50 34");
}

#[pg_test]
fn refuses_what_could_collide_or_mislead() {
    run(
        "CREATE TABLE old (created_at timestamptz); INSERT INTO old VALUES ('2021-01-01Z'), ('2021-01-02Z')",
    );
    for (call, code, words) in [
        ("(created_at, 0, 1) OVER (ORDER BY created_at DESC)", "22023", "not sorted"),
        ("(created_at, 3, 5) OVER (ORDER BY created_at)", "22023", "own node number"),
        ("(created_at, 0, 1) OVER (PARTITION BY created_at)", "22023", "PARTITION BY"),
        (
            "(created_at, 0, 1, 'epoch=' || (created_at::date - 9)) OVER (ORDER BY created_at)",
            "22023",
            "one layout",
        ),
        ("(created_at, 0, 1, 'snowid') OVER (ORDER BY created_at)", "22008", "from 2024-01-01"),
        ("(created_at, 0, 32) OVER (ORDER BY created_at)", "22003", "machine 32"),
    ] {
        assert_refused(&format!("SELECT snowflake_backfill{call} FROM old"), code, words);
    }
}

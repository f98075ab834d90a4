use pgrx::prelude::*;

use super::{assert_refused, assert_true, plan, run, text};

#[pg_test]
fn make_builds_an_id_or_names_what_does_not_fit() {
    assert_eq!(
        text("SELECT snowflake_make('2020-01-02 00:00:00.0009Z', 3, 5, 37)"),
        "362387866013733"
    );
    assert_eq!(
        text("SELECT snowflake_make('2016-04-30 11:18:25.796Z', 1, 0, 7, 'discord')"),
        "175928847299117063"
    );
    for (arguments, code, words) in [
        (
            "now(), 32, 0, 0",
            "22003",
            "region 32 is out of range for the layout The layout has room for 0 to 31",
        ),
        ("now(), 0, -1, 0", "22003", "machine -1"),
        ("now(), 0, 0, 256, 'js53'", "22003", "0 to 255"),
        ("'2019-12-31 23:59:59.999999Z', 0, 0, 0", "22008", "from 2020-01-01"),
        ("'infinity', 0, 0, 0", "22008", "until 2089-09-06"),
    ] {
        assert_refused(&format!("SELECT snowflake_make({arguments})"), code, words);
    }
}

#[pg_test]
fn floor_and_ceil_enclose_a_tick_and_clamp() {
    let both =
        |time: &str| text(&format!("SELECT (snowflake_floor({time}), snowflake_ceil({time}))"));
    assert_eq!(both("'2020-01-01 00:00:00.0015Z'"), "(4194304,8388607)");
    assert_eq!(both("'-infinity'"), "(0,0)");
    assert_eq!(both("'294276-01-01'"), "(9223372036854775807,9223372036854775807)");
    assert_eq!(both("'infinity', 'js53'"), "(9007199254740991,9007199254740991)");
}

#[pg_test]
fn between_agrees_with_a_filter_on_the_time() {
    for layout in ["default", "sonyflake", "js53", "discord"] {
        // The volatile argument keeps the planner from replacing the second call.
        assert_true(&format!(
            "WITH edge (id) AS (
                 SELECT greatest(0, least(base::numeric + step, snowflake_ceil('infinity', '{layout}')))::bigint
                 FROM unnest('{{-infinity, 2024-05-05 10:00:00.01Z, infinity}}'::timestamptz[]) AS time,
                      snowflake_floor(time, '{layout}') AS base, generate_series(-1, 1) AS step),
             bound (time) AS (
                 SELECT DISTINCT snowflake_time(id, '{layout}') + shift
                 FROM edge, unnest('{{-1us, 0, 1us, 1ms, 10ms}}'::interval[]) AS shift
                 UNION VALUES ('-infinity'::timestamptz), ('infinity'), ('1900-01-01'), ('200000-01-01'), (NULL))
             SELECT count(*) > 1000 AND bool_and(
                 (expected, expected) IS NOT DISTINCT FROM (
                     snowflake_between(id, since, until, '{layout}'),
                     snowflake_between(id + floor(random())::int, since, until, '{layout}')))
             FROM edge, bound AS a (since), bound AS b (until), snowflake_time(id, '{layout}') AS time_of_id,
                  LATERAL (SELECT since <= time_of_id AND time_of_id < until) AS filter (expected)"
        ));
    }
}

#[pg_test]
fn between_uses_the_primary_key() {
    for column_type in ["bigint", "snowflake"] {
        run(&format!(
            "CREATE TABLE hourly (id {column_type} PRIMARY KEY);
             INSERT INTO hourly SELECT snowflake_floor(now() - n * interval '1 h') FROM generate_series(1, 20000) AS n;
             ANALYZE hourly; SET LOCAL plan_cache_mode = force_generic_plan"
        ));
        run(&format!(
            "PREPARE recent_{column_type} (timestamptz, timestamptz) AS SELECT * FROM hourly WHERE snowflake_between(id, $1, $2)"
        ));
        let select = |bounds| format!("SELECT * FROM hourly WHERE snowflake_between(id, {bounds})");
        for query in [
            select("now() - interval '1410 min', now()"),
            select("now() - interval '1410 min', 'infinity', 'default'"),
            select("(SELECT now() - interval '1410 min'), (SELECT now())"),
            select("until => now(), since => now() - interval '1410 min'"),
            format!("EXECUTE recent_{column_type} (now() - interval '1410 min', now())"),
        ] {
            let plan = plan(&query);
            let is_right = plan.contains("Index Cond: ((id")
                && plan.contains("rows=23")
                && !plan.contains("Filter");
            assert!(is_right, "{query}\n{plan}");
        }
        run("DROP TABLE hourly");
    }
}

#[pg_test]
fn between_scans_one_daily_partition_in_any_time_zone() {
    run(
        "SET LOCAL timezone = 'UTC'; CREATE TABLE daily (id bigint PRIMARY KEY) PARTITION BY RANGE (id)",
    );
    for day in 0..3 {
        run(&format!(
            "CREATE TABLE day_{day} PARTITION OF daily FOR VALUES
                 FROM (snowflake_floor(current_date - {day})) TO (snowflake_floor(current_date - {day} + 1));
             INSERT INTO daily VALUES (snowflake_floor(current_date - {day})), (snowflake_floor(current_date - {day} + 1) - 1)"
        ));
    }
    assert_eq!(
        text("SELECT tableoid::regclass FROM daily WHERE id = snowflake_floor(current_date)"),
        "day_0"
    );
    let scanned = |query: &str| {
        let plan = plan(query);
        (0..3).filter(|day| plan.contains(&format!("on day_{day}"))).collect::<Vec<_>>()
    };
    assert_eq!(
        scanned("SELECT * FROM daily WHERE snowflake_between(id, now() - interval '1 day', now())"),
        [0, 1]
    );

    let yesterday =
        text("SELECT format('%L, %L', (current_date - 1)::timestamptz, current_date::timestamptz)");
    run("SET LOCAL plan_cache_mode = force_generic_plan");
    run(
        "PREPARE one_day (timestamptz, timestamptz) AS SELECT * FROM daily WHERE snowflake_between(id, $1, $2)",
    );
    for zone in ["UTC", "Pacific/Kiritimati", "America/St_Johns"] {
        run(&format!("SET LOCAL timezone = '{zone}'"));
        for layout in ["", ", 'default'"] {
            let query = format!(
                "SELECT count(*) FROM daily WHERE snowflake_between(id, {yesterday}{layout})"
            );
            assert_eq!((scanned(&query), text(&query)), (vec![1], "2".into()));
        }
        assert_eq!(scanned(&format!("EXECUTE one_day ({yesterday})")), [1]);
    }
}

#[pg_test]
fn is_valid_takes_digits_in_range_that_are_not_from_the_future() {
    run("SELECT pg_sleep(1.1)");
    for valid in ["snowflake_next()::text", "'0'", "E' 007\\n'", "'175928847299117063', 'discord'"]
    {
        assert_true(&format!("SELECT snowflake_is_valid({valid})"));
    }
    for invalid in [
        "''",
        "'-1'",
        "'+1'",
        "'1.0'",
        "'1e3'",
        "'1 2'",
        "'１'",
        "repeat('9', 1000)",
        "'9223372036854775808'",
        "'9007199254740992', 'js53'",
        "snowflake_floor(now() + '1 min')::text",
    ] {
        assert_true(&format!("SELECT NOT snowflake_is_valid({invalid})"));
    }
}

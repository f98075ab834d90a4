//! The manual's decoding and time ranges, on a table that is big enough for parallel plans.

use snowflake_tests::{Edition, Server};

/// One row a second from 2024-03-01 on, from eight machines of region 3.
const SET_UP: &str = "
    SET timezone = 'UTC';
    CREATE TABLE events AS
    SELECT ((131414400000 + n * 1000::bigint) << 22) | (3 << 17) | ((n % 8) << 12) | (n % 4096) AS id, n
    FROM generate_series(0, 999999) AS n;
    ALTER TABLE events ADD PRIMARY KEY (id); ANALYZE events";

const SCANS: [(&str, &str); 4] = [
    ("SELECT count(*) FROM events WHERE snowflake_machine(id) = 5", "125000"),
    ("SELECT max(snowflake_time(id)) FROM events", "2024-03-12 13:46:39+00"),
    ("SELECT count(*) FROM events WHERE n % 10 = 0 AND snowflake_is_valid(id::text)", "100000"),
    (
        "SELECT count(*) FROM events
         WHERE n % 10 = 0 AND id = snowflake_make(snowflake_time(id), snowflake_region(id), n % 8, snowflake_sequence(id))",
        "100000",
    ),
];

const LOOK_UPS: [(&str, &str); 6] = [
    (
        "SELECT d.* FROM events, snowflake_decode(id) d ORDER BY id LIMIT 1 OFFSET 9",
        "2024-03-01 00:00:09+00|3|1|9",
    ),
    (
        "SELECT count(*), min(n), max(n) FROM events WHERE snowflake_between(id, '2024-03-02Z', '2024-03-03Z')",
        "86400|86400|172799",
    ),
    (
        "SELECT count(*) FROM events WHERE snowflake_between(id, '-infinity', 'infinity', 'default')",
        "1000000",
    ),
    (
        "SELECT count(*) FROM events WHERE snowflake_between(id, now() - interval '1 day', 'infinity')",
        "0",
    ),
    (
        "SELECT n FROM events WHERE id < snowflake_floor('2024-03-02Z') ORDER BY id DESC LIMIT 1",
        "86399",
    ),
    ("SELECT n FROM events WHERE id > snowflake_ceil('2024-03-02Z') ORDER BY id LIMIT 1", "86401"),
];

on_each_edition!(gives_the_right_answers);

fn gives_the_right_answers(edition: Edition) {
    let server = Server::new().with_real_clock().ready_for_owner(edition);
    let mut session = server.connect_as("app");
    session.run(SET_UP);
    session.next_id();
    for (query, _) in SCANS {
        assert!(session.text(&format!("EXPLAIN {query}")).contains("Gather"), "{query}");
    }
    for (query, answer) in SCANS.into_iter().chain(LOOK_UPS) {
        assert_eq!(session.text(query), answer, "{query}");
    }
    session.run("CREATE INDEX ON events (snowflake_time(id, 'twitter'))");
    let first_day = "SELECT count(*) FROM events WHERE snowflake_time(id, 'twitter') < snowflake_time(snowflake_floor('2024-03-02Z'), 'twitter')";
    assert_eq!(session.number(first_day), 86400);
}

//! UUIDs and ULIDs across backends, restarts and clock steps.

use snowflake_tests::{Server, assert_distinct, assert_rising};

#[test]
fn every_backend_has_its_own_seed() {
    let mut server =
        Server::new().with_real_clock().with_settings(&[("max_connections", "210")]).ready();
    let mut uuids = Vec::new();
    for _ in 0..2 {
        let mut sessions: Vec<_> = (0..200).map(|_| server.connect()).collect();
        for session in &mut sessions {
            session.run("SELECT setseed(0.5)");
            uuids.extend(
                session
                    .text("SELECT uuid_v4_opaque() FROM generate_series(1, 100)")
                    .lines()
                    .map(String::from),
            );
        }
        server.restart();
    }
    assert_eq!(uuids.len(), 40_000);
    assert_distinct(&uuids);
}

#[test]
fn sortable_keys_rise_while_the_clock_falls_back() {
    // No machine number. Without preloading, only one session's keys are in order.
    for (preload, sessions) in [("snowflake_id", 2), ("", 1)] {
        let server =
            Server::with(&[("shared_preload_libraries", preload), ("snowflake_id.machine", "")]);
        let mut sessions: Vec<_> = (0..sessions).map(|_| server.connect()).collect();
        for call in ["uuid_v7_sortable()", "ulid_next()"] {
            let keys = (0..1000).map(|turn| {
                if turn % 100 == 0 {
                    server.set_clock(-36.0 * turn as f64);
                }
                let at = turn % sessions.len();
                sessions[at].text(&format!("BEGIN READ ONLY; SELECT {call}; COMMIT"))
            });
            assert_rising(&keys.collect::<Vec<_>>());
        }
    }
}

#[test]
fn sortable_keys_work_on_a_standby_and_agree_with_postgresql() {
    let primary = Server::with(&[]);
    let mut standby = primary.base_backup();
    standby.follow(&primary);
    let mut session = standby.connect();
    // Before 18, PostgreSQL cannot read the time, so take it from where RFC 9562 puts it.
    let by_postgresql = if session.number("SHOW server_version_num") >= 180_000 {
        "uuid_extract_timestamp(id)"
    } else {
        "'epoch'::timestamptz + ('x' || left(replace(id::text, '-', ''), 12))::bit(48)::bigint * interval '1 ms'"
    };
    let agree = format!(
        "SELECT bool_and(uuid_v7_time(id) = {by_postgresql} AND ulid_time(ulid_next()) >= uuid_v7_time(id))
         FROM (SELECT uuid_v7_sortable() FROM generate_series(1, 1000) UNION SELECT uuid_v7_floor(now())) AS ids (id)"
    );
    assert_eq!(session.text(&agree), "t");
}

on_each_edition!(keys_rise_within_a_session_whatever_the_clock_does);

fn keys_rise_within_a_session_whatever_the_clock_does(edition: snowflake_tests::Edition) {
    let server = Server::new().ready_for_owner(edition);
    let mut session = server.connect_as("app");
    let (mut uuids, mut ulids) = (Vec::new(), Vec::new());
    let mut take = |settings: &str| {
        let query = format!(
            "{settings}; SELECT uuid_v7_sortable(), ulid_next() FROM generate_series(1, 2000)"
        );
        for (uuid, ulid) in session.text(&query).lines().filter_map(|line| line.split_once('|')) {
            uuids.push(uuid.to_owned());
            ulids.push(ulid.to_owned());
        }
    };
    take("");
    server.set_clock(-3600.0);
    take("SET TRANSACTION READ ONLY");
    server.stop_clock_at(4_000_000_000);
    take("");
    take("SET LOCAL timezone = 'Asia/Kathmandu'");
    server.set_clock(0.0);
    take("");
    assert_eq!(uuids.len(), 10_000);
    snowflake_tests::assert_rising(&uuids);
    snowflake_tests::assert_rising(&ulids);
}

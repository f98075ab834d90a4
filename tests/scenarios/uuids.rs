//! UUIDs do not repeat across backends and restarts.

use snowflake_tests::{Server, assert_distinct};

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

//! Promise 3 across `pg_rewind`, which replaces the old primary's horizon file with the new one's.

use snowflake_tests::Server;

#[test]
fn there_and_back_under_one_node_number() {
    let mut old = Server::with(&[]);
    let mut new = old.base_backup();
    new.follow(&old);
    old.connect().insert(100);
    new.catch_up_with(&old);
    new.promote();
    old.connect().insert(100);
    old.stop();

    new.connect().run("CHECKPOINT");
    let (target, source) = (old.data(), new.address());
    old.run(
        "pg_rewind",
        &["--no-sync", "--target-pgdata", target.to_str().unwrap(), "--source-server", &source],
    );
    old.follow(&new);
    // These come after the rewind, so no file of the old primary knows them.
    new.set_clock(120.0);
    let highest = new.connect().insert(100)[99];
    old.catch_up_with(&new);
    new.crash();

    old.promote();
    let mut session = old.connect();
    session.refuses_id("58000", &["clock is behind the horizon"]);
    old.set_clock(120.0);
    assert!(session.insert(1)[0] > highest);
    assert_eq!(session.number("SELECT count(*) FROM t"), 201);
}

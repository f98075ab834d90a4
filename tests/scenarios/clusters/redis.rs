//! A Redis that could forget what it has confirmed is refused.

use snowflake_tests::{Coordinator, StoreKind, eventually, free_endpoint};

use super::{Fleet, member};

const TICKET: &str = "SELECT snowflake_segment_next('tickets')";
const CREATE: &str = "SELECT snowflake_segment_create('tickets', step => 1)";

#[test]
fn each_unsafe_setting_is_named_while_it_lasts() {
    let (fleet, server) = Fleet::start(StoreKind::Redis, &[]);
    let mut session = server.connect();
    session.run(CREATE);
    let settings = [
        ("appendfsync", "everysec", "always"),
        ("no-appendfsync-on-rewrite", "yes", "no"),
        ("maxmemory-policy", "allkeys-lru", "volatile-lru"),
        ("appendonly", "no", "yes"),
    ];
    for (ticket, (name, bad, good)) in (1..).zip(settings) {
        fleet.coordinator.tell_redis(&["CONFIG", "SET", name, bad]);
        session.refuses(TICKET, "55000", &[&format!("\"{name}\" is {bad}")]);
        fleet.coordinator.tell_redis(&["CONFIG", "SET", name, good]);
        let value = eventually("Redis to be durable", || session.try_text(TICKET).ok());
        assert_eq!(value, ticket.to_string());
    }
}

#[test]
fn a_replica_is_refused_and_the_primary_beside_it_is_found() {
    let [replica, primary] = [StoreKind::Redis; 2].map(Coordinator::start);
    let nowhere = free_endpoint();
    replica.tell_redis(&["REPLICAOF", &nowhere.ip().to_string(), &nowhere.port().to_string()]);
    member(&replica.address(), &[]).ready().connect().refuses_id("55000", &["is a replica"]);

    let server = member(&format!("{},{}/2", replica.address(), primary.endpoint()), &[]).ready();
    let mut session = server.connect();
    session.run("SELECT snowflake_cluster_init(true)");
    session.next_id();
    assert_eq!(primary.get("/id-generators/default/cluster"), None, "database 0 was used");
}

#[test]
fn the_user_vouches_only_for_what_redis_will_not_show() {
    let coordinator = Coordinator::start(StoreKind::Redis);
    coordinator.tell_redis(&["ACL", "SETUSER", "ids", "on", ">pw", "~*", "+@all", "-config"]);
    let address = format!("redis://ids:pw@{}", coordinator.endpoint());
    let doubtful = member(&address, &[]).ready();
    doubtful.connect().refuses(CREATE, "55000", &["\"appendfsync\"", "assume_durable=true"]);

    let vouching = member(&format!("{address}?assume_durable=true"), &[]).ready();
    let mut session = vouching.connect();
    session.run(CREATE);
    assert_eq!(session.number(TICKET), 1);
    coordinator.tell_redis(&["CONFIG", "SET", "appendonly", "no"]);
    session.refuses(TICKET, "55000", &["\"appendonly\" is no"]);
}

#[test]
fn a_missing_right_is_named_as_one_and_no_reply_to_the_login_shows() {
    let coordinator = Coordinator::start(StoreKind::Redis);
    let user = ["ACL", "SETUSER", "ids", "on", ">pw", "~*", "+@all", "-hset", "-select"];
    coordinator.tell_redis(&user);
    for (login, database, words) in [
        ("ids:pw", "", "can't run"),
        ("ids:pw", "/2", "refused the login"),
        ("ids:wrong", "", "refused the login"),
    ] {
        let address = format!("redis://{login}@{}{database}", coordinator.endpoint());
        member(&address, &[]).ready().connect().refuses(
            CREATE,
            "58000",
            &["denied a right", words],
        );
    }
}

#[test]
fn the_first_rewrite_of_its_log_is_waited_out_and_a_later_one_is_not() {
    let (fleet, server) = Fleet::start(StoreKind::Redis, &[]);
    let (mut session, redis) = (server.connect(), &fleet.coordinator);
    session.run(CREATE);
    let is_rewriting = || redis.ask_redis(&["INFO"]).contains("aof_rewrite_in_progress:1");
    let end_rewrite = || eventually("the rewrite's end", || (!is_rewriting()).then_some(()));
    redis.tell_redis(&["CONFIG", "SET", "rdb-key-save-delay", "4000000"]);

    redis.ask_redis(&["BGREWRITEAOF"]);
    assert_eq!(session.number(TICKET), 1);
    assert!(is_rewriting());
    end_rewrite();

    redis.tell_redis(&["CONFIG", "SET", "auto-aof-rewrite-min-size", "1"]);
    redis.tell_redis(&["SET", "filler", &"x".repeat(100_000)]);
    eventually("a rewrite", || is_rewriting().then_some(()));
    assert_eq!(session.number(TICKET), 2);
    assert!(is_rewriting());
    redis.tell_redis(&["CONFIG", "SET", "auto-aof-rewrite-min-size", "64mb"]);

    redis.tell_redis(&["CONFIG", "SET", "appendonly", "no"]);
    redis.tell_redis(&["CONFIG", "SET", "appendonly", "yes"]);
    session.refuses(TICKET, "55000", &["rewriting its log"]);
    end_rewrite();
    assert_eq!(eventually("Redis to be durable", || session.try_text(TICKET).ok()), "3");
}

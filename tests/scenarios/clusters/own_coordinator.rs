//! What is particular to PostgreSQL as the store.

use snowflake_tests::{Server, Session, assert_distinct, eventually};

use super::{comes_to_refuse, member};

fn plain_server() -> Server {
    Server::new()
        .with_real_clock()
        .with_settings(&[("shared_preload_libraries", ""), ("fsync", "on")])
}

#[test]
fn it_may_be_one_of_the_servers_and_still_shuts_down() {
    let server = Server::new().with_settings(&[("fsync", "on")]);
    let socket = server.path("").display().to_string();
    let address = format!("postgres:///postgres?host={socket}&port=5432&user=postgres");
    let server = server.with_coordinator(&address);
    let mut server = server.with_settings(&[("snowflake_id.lease_duration", "8s")]).ready();
    server.connect().run("SELECT snowflake_cluster_init(true)");
    let other = member(&address, &[("snowflake_id.lease_duration", "8s")]).ready();
    let mut ids = [server.connect().insert(100), other.connect().insert(100)].concat();
    let machine = server.connect().status("machine");

    server.stop_when_idle();
    server.start();
    server.connect().wait_for_status("lease_state, machine", &format!("held|{machine}"));
    ids.extend(server.connect().insert(100));
    assert_distinct(&ids);
}

#[test]
fn only_the_writable_host_is_used_and_a_failover_is_followed() {
    let mut primary = plain_server();
    let second = primary.listen_on_tcp();
    primary.start();
    let mut standby = primary.base_backup();
    let first = standby.listen_on_tcp();
    standby.follow(&primary);
    let address =
        format!("postgresql://postgres@{first},{second}/postgres?target_session_attrs=any");
    let holder = member(&address, &[]).ready();
    holder.connect().run("SELECT snowflake_cluster_init(true)");
    let mut ids = holder.connect().insert(100);

    standby.catch_up_with(&primary);
    primary.crash();
    standby.promote();
    let newcomer = member(&address, &[]).ready();
    ids.extend(newcomer.connect().insert(100));
    assert_eq!(newcomer.connect().status("machine"), "1");
    holder.connect().wait_for_status("lease_state, machine", "held|0");
    assert_distinct(&ids);
}

#[test]
fn a_claim_counts_only_once_the_synchronous_standby_has_it() {
    let mut store = plain_server()
        .with_settings(&[("synchronous_commit", "off"), ("client_min_messages", "error")]);
    let address = format!("postgresql://postgres@{}/postgres", store.listen_on_tcp());
    store.start();
    let mut server = member(&address, &[]).ready();
    server.connect().run("SELECT snowflake_cluster_init(true), snowflake_next()");
    server.stop();

    store.set("synchronous_standby_names", "missing").restart();
    server.start();
    // A wait that is cancelled ends as a success with a warning, and leaves the row visible.
    let cancel = "SELECT count(pg_cancel_backend(pid)) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    store.connect().wait_for(cancel, "t");
    assert_eq!(comes_to_refuse(&mut server.connect(), "58000", &["unreachable"]), [0; 0]);
    store.unset("synchronous_standby_names").reload();
    server.connect().wait_for_status("lease_state, machine", "held|0");
}

#[test]
fn a_statement_that_waits_for_a_lock_ends_on_the_coordinator_too() {
    let mut store = plain_server();
    let address = format!("postgresql://postgres@{}/postgres", store.listen_on_tcp());
    store.start();
    let server = member(&address, &[]).ready();
    server.connect().run("SELECT snowflake_cluster_init(true), snowflake_next()");
    assert!(!store.log().contains("does not exist"));
    let mut locker = store.connect();
    locker.run("BEGIN; LOCK snowflake_id_coordinator.records");
    store.wait_for_log("canceling statement due to lock timeout");
    server.connect().wait_for_status("state, lease_state", "ready|at risk");
}

#[test]
fn one_that_could_forget_a_write_is_refused_while_that_lasts() {
    let mut store = plain_server();
    let address = format!("postgresql://postgres@{}/postgres", store.listen_on_tcp());
    store.start();
    let server = member(&address, &[]).ready();
    let (mut session, ticket) = (server.connect(), "SELECT snowflake_segment_next('tickets')");
    session.run("SELECT snowflake_segment_create('tickets', step => 1)");

    store.connect().run("ALTER TABLE snowflake_id_coordinator.records SET UNLOGGED");
    session.refuses(ticket, "55000", &["is unlogged"]);
    store.connect().run("ALTER TABLE snowflake_id_coordinator.records SET LOGGED");
    store.set("fsync", "off").reload();
    let comes_to_say = |session: &mut Session, words: &str| {
        eventually(words, || {
            session
                .try_text(ticket)
                .err()
                .filter(|it| it.code == "55000" && it.text.contains(words))
        })
    };
    comes_to_say(&mut session, "\"fsync\" is off");
    let vouching = member(&format!("{address}?assume_durable=true"), &[]).ready();
    vouching.connect().run(ticket);
    store.set("fsync", "on").reload();
    eventually("the store to be durable", || session.try_text(ticket).ok());
}

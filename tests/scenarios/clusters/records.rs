//! The records, through each store's own tools.

use snowflake_tests::StoreKind;

use super::{Fleet, comes_to_refuse};

on_each_store!(unreadable_and_newer_records_are_left_alone);

const SLOT: &str = "/id-generators/default/3/0";
const CLUSTER: &str = "/id-generators/default/cluster";

fn unreadable_and_newer_records_are_left_alone(kind: StoreKind) {
    let (mut fleet, holder) = Fleet::start(kind, &[]);
    let record = fleet.coordinator.get(SLOT).unwrap();
    assert!(record.starts_with(r#"{"format":1,"state":"granted","owner":{"token":"#), "{record}");

    fleet.coordinator.put(SLOT, r#"{"format":1}"#);
    holder.connect().wait_for_status("lease_state, lease_error LIKE '%unreadable%'", "at risk|t");
    assert_eq!(fleet.insert(&holder), 0);
    let pinned = fleet.member().with_settings(&[("snowflake_id.machine", "0")]).ready();
    let mut session = pinned.connect();
    session.refuses_id("XX001", &["unreadable", SLOT]);
    assert_eq!(fleet.insert(&fleet.member().ready()), 1);

    fleet.coordinator.put(CLUSTER, r#"{"format":2}"#);
    assert_eq!(
        comes_to_refuse(&mut session, "55000", &["newer snowflake_id", CLUSTER, "version 2"]),
        [0; 0]
    );
    session.refuses("SELECT snowflake_cluster_init(false)", "55000", &["newer snowflake_id"]);
    assert_eq!(fleet.coordinator.get(SLOT).unwrap(), r#"{"format":1}"#);
}

#[test]
fn a_damaged_lease_file_costs_only_the_slot() {
    let (mut fleet, mut server) = Fleet::start(StoreKind::Etcd, &[]);
    server.crash();
    server.write("data/snowflake_id.lease", "{");
    server.start();
    assert_eq!(fleet.insert(&server), 1);
}

#[test]
fn a_loss_closes_slots_for_as_long_as_the_longest_known_grant() {
    let (mut fleet, long) = Fleet::start(StoreKind::Etcd, &[]);
    let short = fleet.member().with_settings(&[("snowflake_id.lease_duration", "100s")]).ready();
    fleet.insert(&short);
    fleet.coordinator.wipe();
    let mut session = short.connect();
    session.wait_for("SELECT count(*) FROM snowflake_nodes", "2");
    // An unreadable neighbour must not hide it.
    fleet.coordinator.put("/id-generators/default/3/1", "?");
    session.run("SELECT snowflake_cluster_init(false)");
    let (record, until) =
        (fleet.coordinator.get(CLUSTER).unwrap(), long.connect().status("lease_until"));
    let covers = format!("SELECT ('{record}'::json ->> 'closed_until')::timestamptz > '{until}'");
    assert_eq!(session.text(&covers), "t");
}

#[test]
fn an_empty_list_and_a_release_that_frees_nothing_say_why() {
    let coordinator = snowflake_tests::Coordinator::start(StoreKind::Redis);
    let server = super::member(&coordinator.address(), &[]).ready();
    let mut session = server.connect();
    assert_eq!(session.text("TABLE snowflake_nodes"), "");
    assert!(session.notices().contains("no record of this cluster"));
    session.run("SELECT snowflake_cluster_init(true)");
    assert_eq!(session.text("SELECT snowflake_cluster_release(3, 9)"), "f");
    assert!(session.notices().contains("nobody holds it"));
}

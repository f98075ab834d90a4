//! Standbys that share their primary's settings.

use std::fs;
use std::process::Command;

use snowflake_tests::StoreKind;

use super::{Fleet, comes_to_refuse};

#[test]
fn a_standby_holds_no_slot_until_it_is_promoted() {
    let (mut fleet, primary) = Fleet::start(StoreKind::Etcd, &[]);
    let standby = primary.standby();
    standby.catch_up_with(&primary);
    let mut session = standby.connect();
    session.wait_for_status("state, can_issue, machine, lease_state", "standby|t||standby");
    assert_eq!(session.text("SELECT machine, is_this_node FROM snowflake_nodes"), "0|f");
    session.refuses("SELECT snowflake_segment_next('a')", "25006", &["read-only"]);
    standby.set_clock(-10.0);
    standby.promote();
    // The old primary lives on, as in a split brain.
    assert_eq!([&standby, &primary, &standby].map(|server| fleet.insert(server)), [1, 0, 1]);
}

#[test]
fn a_promoted_standby_stands_in_for_a_machine_that_is_taken() {
    let (mut fleet, mut primary) = Fleet::start(StoreKind::Etcd, &[("snowflake_id.machine", "5")]);
    let mut standby = primary.standby();
    standby.catch_up_with(&primary);
    primary.crash();
    standby.promote();
    assert_eq!(fleet.insert(&standby), 31);
    standby.wait_for_log(
        "WARNING:  snowflake_id: holds the lease of region 3, machine 31 in place of machine 5",
    );
    standby.restart();
    assert_eq!(fleet.insert(&standby), 31);

    standby.connect().run("SELECT snowflake_cluster_release(3, 5, force => true)");
    standby.restart();
    assert_eq!(fleet.insert(&standby), 5);
}

#[test]
fn a_backup_that_is_restored_in_place_does_not_revive_its_grant() {
    let (mut fleet, mut server) = Fleet::start(StoreKind::Etcd, &[]);
    let lease = fs::read(server.path("data/snowflake_id.lease")).unwrap();
    let backup = server.base_backup();
    server.stop();
    let successor = fleet.member().ready();
    assert_eq!(fleet.insert(&successor), 0);
    fleet.coordinator.kill();

    // Over the old files, so that every directory stays the same one.
    let (from, to) = (backup.data().join("."), server.data());
    assert!(Command::new("cp").arg("-a").arg(from).arg(to).status().unwrap().success());
    server.write("data/snowflake_id.lease", lease);
    server.start();
    assert_eq!(comes_to_refuse(&mut server.connect(), "58000", &["unreachable"]), [0; 0]);
    fleet.coordinator.restart();
    assert_eq!(fleet.insert_when_held(&server), 1);
}

//! The node number changes while IDs are being taken.

use std::collections::BTreeMap;

use snowflake_tests::{Load, Server, assert_rising};

#[test]
fn numbers_come_and_go_under_load_while_the_clock_falls_back() {
    let mut server = Server::with(&[("snowflake_id.max_clock_lead", "1h")]);
    let mut session = server.connect();
    let load = Load::start(&server, 6);
    for (round, machine) in (1..).zip(["6", "5", "7", "6", "5", "7", "5"]) {
        server.set_clock(-10.0 * f64::from(round));
        server.set("snowflake_id.machine", machine).reload();
        session.wait_for_status("machine", machine);
        let id = session.next_id();
        assert_eq!(session.machine_of(id).to_string(), machine);
        load.wait_for_progress();
    }
    for ids in load.finish_without_errors() {
        let mut by_machine = BTreeMap::<_, Vec<_>>::new();
        ids.into_iter().for_each(|id| by_machine.entry(id >> 12 & 31).or_default().push(id));
        by_machine.values().filter(|ids| ids.len() > 1).for_each(|ids| assert_rising(ids));
    }
    server.wait_for_log("machine 6 because the settings changed");
}

#[test]
fn a_ninth_number_needs_a_horizon_that_is_behind_the_clock() {
    let mut server = Server::with(&[]);
    let mut session = server.connect();
    let mut take_number = |server: &mut Server, machine: &str| {
        server.set("snowflake_id.machine", machine).reload();
        session.wait_for_status("machine", machine);
        session.try_text("SELECT snowflake_next()")
    };
    server.set_clock(600.0);
    for machine in 1..=8 {
        take_number(&mut server, &machine.to_string()).unwrap();
    }
    server.set_clock(0.0);
    take_number(&mut server, "9").unwrap_err().expect("58000", &["no room", "All 8 horizons"]);
    server.set_clock(700.0);
    take_number(&mut server, "9").unwrap();
    let floor =
        "SELECT machine FROM snowflake_id_internal.horizon_floor, snowflake_decode(last_value)";
    assert_eq!(server.connect().text(floor), "1");
}

//! What keeps the service from starting: a misspelt variable, an open address, or a twin.

use std::fs;
use std::net::TcpListener;

use snowflake_tests::{Service, assert_rising, eventually};

use super::commands::refusal;
use super::{next_id, static_service};

/// Why a service without a machine number does not start. That check comes last.
fn refusal_with(variable: &str, value: &str) -> String {
    refusal(Service::program(&["serve", "--listen", "127.0.0.1:0"]).env(variable, value))
}

#[test]
fn a_misspelt_variable_is_refused_and_those_of_kubernetes_are_not() {
    for name in [
        "SNOWFLAKE_ID_REGOIN",
        "snowflake_id_region",
        "SNOWFLAKE_ID_STATE-DIR",
        "SNOWFLAKE_ID_LISTEN_PORT",
    ] {
        let refusal = refusal_with(name, "hunter2");
        assert!(
            refusal.contains(name) && refusal.contains("REGION") && !refusal.contains("hunter"),
            "{refusal}"
        );
    }
    assert!(refusal_with("SNOWFLAKE_ID_LOG", "wran").contains("warn, info"));
    for (name, value) in [
        ("PORT", "tcp://127.0.0.1:8080"),
        ("PORT_8080_TCP", "tcp://127.0.0.1:8080"),
        ("PORT_8080_TCP_PROTO", "tcp"),
        ("PORT_8080_TCP_PORT", "8080"),
        ("PORT_8080_TCP_ADDR", "127.0.0.1"),
        ("SERVICE_HOST", "127.0.0.1"),
        ("SERVICE_PORT", "8080"),
        ("SERVICE_PORT_HTTP", "8080"),
        ("CANARY_SERVICE_HOST", "127.0.0.1"),
        ("CANARY_PORT", "tcp://127.0.0.1:8080"),
        ("LOG", "warn"),
        ("NO_TOKEN", ""),
    ] {
        assert!(
            refusal_with(&format!("SNOWFLAKE_ID_{name}"), value).contains("--machine"),
            "{name}"
        );
    }
}

#[test]
fn beyond_loopback_it_needs_a_token_or_to_be_told() {
    // This port is taken, so a service that gets past the check still listens nowhere.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let listen = format!("0.0.0.0:{}", taken.local_addr().unwrap().port());
    let serve =
        |flags: &[&str]| Service::program(&[&["serve", "--listen", &listen], flags].concat());
    assert!(refusal(&mut serve(&[])).contains("--no-token"));
    assert!(refusal(serve(&[]).env("SNOWFLAKE_ID_NO_TOKEN", "false")).contains("--no-token"));
    assert!(refusal(&mut serve(&["--no-token"])).contains("in use"));
    assert!(refusal(serve(&[]).env("SNOWFLAKE_ID_NO_TOKEN", "1")).contains("in use"));
    let folder = Service::new(&[]);
    folder.write("token", "hunter2");
    assert!(refusal(serve(&["--token-file"]).arg(folder.path("token"))).contains("in use"));
}

#[test]
fn a_second_one_is_kept_out_of_a_folder_that_was_removed_and_the_first_goes_on() {
    let service = static_service(&[]).ready();
    let mut ids = vec![next_id(&service)];
    fs::remove_dir_all(service.path("state")).unwrap();
    let mut second =
        Service::program(&["serve", "--listen", "127.0.0.1:0", "--region", "3", "--machine", "5"]);
    assert!(
        refusal(second.arg("--state-dir").arg(service.path("state/made"))).contains("is in use")
    );

    service.set_clock(10.0);
    ids.push(next_id(&service));
    assert_rising(&ids);
    assert!(service.path("state/made/snowflake_id.horizon").exists());
}

#[test]
fn it_stops_issuing_if_another_has_made_its_folder_anew() {
    let first = static_service(&[]).ready();
    next_id(&first);
    fs::remove_dir_all(first.path("state")).unwrap();
    let folder = first.path("state/made").display().to_string();
    let second = Service::new(&["--machine", "6", "--state-dir", &folder]).ready();
    next_id(&second);
    first.set_clock(10.0);
    eventually("a refusal", || Some(first.get("/v1/id")).filter(|it| it.status == 503))
        .expect(503, &["busy"]);
}

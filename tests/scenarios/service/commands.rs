//! The commands other than `serve`, and flags from the environment.

use std::process::Command;

use snowflake_tests::{Service, StoreKind, eventually};

use super::{cluster, manage, member, next_id};

#[track_caller]
pub fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success() && output.stdout.is_empty());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn decode_needs_no_server() {
    let parts =
        "{\"created_at\":\"2025-05-13T14:31:05.909Z\",\"machine\":0,\"region\":0,\"sequence\":0}\n";
    assert_eq!(Service::run(&["decode", "1922298559865028608", "--layout", "twitter"]), parts);
    let mut from_environment = Service::program(&["decode", " 1922298559865028608"]);
    let output = from_environment.env("SNOWFLAKE_ID_LAYOUT", "Twitter").output().unwrap();
    assert_eq!(output.stdout, parts.as_bytes());
}

#[test]
fn wrong_flags_are_named_and_no_password_shows() {
    let serve = |flags: &str| {
        let mut command = Service::program(&["serve", "--listen", "127.0.0.1:0"]);
        refusal(command.args(flags.split_whitespace()))
    };
    for (flags, words) in [
        ("", "--machine"),
        ("--machine 5", "--state-dir"),
        ("--machine 32 --state-dir x", "0 to 31"),
        ("--machine -1 --state-dir x", "--machine"),
        ("--machine 5 --state-dir /dev/null/x", "unusable"),
        ("--machine 5 --state-dir x --max-clock-wait soon", "--max-clock-wait"),
        ("--machine 5 --state-dir x --token-file /dev/null", "--token-file"),
        ("--coordinator etcd://me:hunter2@127.0.0.1:1/x", "takes no path"),
        ("--cordinator=etcd://me:hunter2@127.0.0.1:1", "--coordinator"),
    ] {
        let refusal = serve(flags);
        assert!(refusal.contains(words) && !refusal.contains("hunter"), "{flags}: {refusal}");
    }
    let mut help = Service::program(&["serve", "--help"]);
    let help = help.env("SNOWFLAKE_ID_COORDINATOR", "etcd://me:hunter2@a").output().unwrap().stdout;
    let help = String::from_utf8(help).unwrap();
    assert!(help.contains("[default: 127.0.0.1:8080]") && !help.contains("hunter"), "{help}");
}

#[test]
fn slots_and_segments_are_managed_without_postgresql() {
    let coordinator = cluster(StoreKind::Etcd, "default");
    let run = |command: &str| manage(&coordinator, &command.split(' ').collect::<Vec<_>>());
    let refuses = |command: &str| {
        let mut program = Service::program(&command.split(' ').collect::<Vec<_>>());
        refusal(program.env("SNOWFLAKE_ID_COORDINATOR", coordinator.address()))
    };
    assert_eq!(run("cluster init --first-time"), "{\"created\":false}\n");
    assert!(refuses("cluster init").contains("--after-loss"));
    assert!(refuses("cluster init --after-loss --cluster lost").contains("--layout must be"));
    assert!(refuses("segment create orders --cluster lost").contains("no record of this cluster"));
    for command in ["cluster nodes", "cluster release 3 0", "segment list", "segment drop orders"] {
        assert!(refuses(&format!("{command} --cluster typo")).contains("is misspelt"), "{command}");
    }
    assert!(refuses("confirm-number --state-dir /nowhere").contains("unusable"));
    let lost = "cluster init --after-loss --cluster lost --layout js53";
    assert!(refuses(lost).contains("--lease-duration must be"));
    assert_eq!(run(&format!("{lost} --lease-duration 48h")), "{\"created\":true}\n");

    let mut service = member(&coordinator, &[]).ready();
    next_id(&service);
    assert_eq!(service.get("/v1/segments/orders").ids(), [1]);
    let reserved = r#"snowflake_id_segment_reserved_below{segment="orders"} 1001"#;
    assert!(service.get("/metrics").body.contains(reserved));
    run("segment alter orders --at-least 5000 --step 10");
    assert_eq!(
        run("segment list"),
        "{\"name\":\"orders\",\"next_unreserved\":\"5000\",\"step\":10}\n"
    );
    run("segment drop orders");
    eventually("the drop", || (service.get("/v1/segments/orders").status == 404).then_some(()));
    run("segment create orders");
    assert_eq!(service.get("/v1/segments/orders").ids(), [5000]);
    assert!(refuses("segment create orders").contains("already exists"));
    assert!(refuses("segment create x --step 0").contains("step from 1"));

    service.kill();
    assert!(run("cluster nodes").contains(&format!("\"port\":{}", service.endpoint.port())));
    assert!(refuses("cluster release 3 0").contains("`snowflake-id cluster release 3 0 --force`"));
    assert_eq!(run("cluster release 3 0 --force"), "{\"released\":true}\n");
    let mut again = Service::program(&[
        "cluster",
        "release",
        "3",
        "0",
        "--coordinator",
        &coordinator.address(),
    ]);
    let again = again.output().unwrap();
    assert_eq!(again.stdout, b"{\"released\":false}\n");
    assert!(String::from_utf8(again.stderr).unwrap().contains("nobody holds it"));
}

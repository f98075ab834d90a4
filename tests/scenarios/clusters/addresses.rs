//! TLS, passwords, and addresses that are wrong.

use snowflake_tests::{Coordinator, Server, StoreKind, assert_distinct, free_endpoint};

use super::{comes_to_refuse, member};

on_each_store!(tls_and_a_password);

const ENCODED_PASSWORD: &str = "s3cr%3At%2Fp%40ss%20word";

/// All that a monitoring role can read, and the log.
fn all_that_shows(server: &Server) -> String {
    let mut session = server.connect();
    session.run("SET ROLE pg_monitor");
    let queries = [
        "TABLE pg_settings",
        "SHOW snowflake_id.coordinator",
        "SHOW ALL",
        "TABLE snowflake_status",
    ];
    queries.map(|query| session.text(query)).concat() + &server.log()
}

fn tls_and_a_password(kind: StoreKind) {
    let coordinator = Coordinator::start_secured(kind);
    let file = |name| coordinator.file(name).display().to_string();
    let secured = |authority| {
        // With a second endpoint that is dead, and must not hide the first one's answer.
        let endpoints = format!("{},{}", coordinator.endpoint(), free_endpoint());
        format!(
            "{}?sslmode=verify-full&sslrootcert={}&sslcert={}&sslkey={}",
            coordinator.address().replace(&coordinator.endpoint(), &endpoints),
            file(authority),
            file("client.crt"),
            file("client.key")
        )
    };
    let with_password =
        |address: String| address.replacen('@', &format!(":{ENCODED_PASSWORD}@"), 1);

    let inline = member(&with_password(secured("ca.crt")), &[]).ready();
    // A new ZooKeeper's first TLS handshake can outlast the deadline.
    comes_to_refuse(&mut inline.connect(), "55000", &["no record of this cluster"]);
    inline.connect().run("SELECT snowflake_cluster_init(true)");
    let mut ids = inline.connect().insert(100);
    let statement =
        format!("SET snowflake_id.coordinator = '{}'", with_password(secured("ca.crt")));
    inline.connect().refuses(&statement, "55P02", &["restart"]);
    inline.reload();
    inline.wait_for_log("reloading configuration");
    assert!(inline.connect().text("SHOW snowflake_id.coordinator").contains("//ids:***@127."));

    let from_file =
        member(&format!("{}&password_file=../password", secured("ca.crt")), &[]).ready();
    let mut session = from_file.connect();
    session.refuses_id("58000", &["password_file \"../password\"", "No such file"]);
    from_file.write("password", "s3cr-wrong\n");
    comes_to_refuse(&mut session, "58000", &["rejected the user name or the password"]);
    from_file.write("password", format!("\u{feff}{}\r\n", Coordinator::PASSWORD));
    session.wait_for_status("machine", "1");
    ids.extend(session.insert(100));
    assert_distinct(&ids);

    let distrustful = member(&with_password(secured("other-ca.crt")), &[]).ready();
    assert_eq!(comes_to_refuse(&mut distrustful.connect(), "58000", &["certificate"]), [0; 0]);
    for server in [&inline, &from_file, &distrustful] {
        assert!(!all_that_shows(server).contains("s3cr"));
    }
}

#[test]
fn a_wrong_address_stops_ids_and_shows_no_password() {
    let mut server = Server::with(&[]);
    for (address, words) in [
        ("consul://me:hunter2@127.0.0.1:1", "must begin with"),
        ("etcd://me:hunter2/x@127.0.0.1:1", "%2F"),
        ("postgresql://me:hunter2%@127.0.0.1:1/db", "%25"),
        ("zookeeper://127.0.0.1:1?passwd=hunter2", "The parameters of this store"),
        ("postgresql://127.0.0.1:1/db&password=hunter2", "%3D"),
        ("etcd://me:hunter2@127.0.0.1:1?sslmode=prefer", "verify-full"),
    ] {
        let statement = format!("ALTER SYSTEM SET snowflake_id.coordinator = '{address}'");
        server.connect().refuses(&statement, "22023", &["snowflake_id.coordinator", words]);
        server.set("snowflake_id.coordinator", address).restart();
        server.connect().refuses_id("55000", &["snowflake_id.coordinator", words, "restart"]);
        assert!(!all_that_shows(&server).contains("hunter2"), "{address}");
    }
    server
        .set("snowflake_id.coordinator", "etcd://127.0.0.1:1")
        .set("snowflake_id.spare_machine", "6")
        .restart();
    server.connect().refuses_id("55000", &["spare_machine", "With a coordinator"]);
}

#[test]
fn without_a_coordinator_the_views_are_empty_and_the_functions_say_why() {
    let server = Server::with(&[]);
    let mut session = server.connect();
    assert_eq!(session.text("TABLE snowflake_nodes; TABLE snowflake_segments"), "");
    assert_eq!(session.status("lease_state, lease_until, lease_error"), "||");
    for call in
        ["cluster_init(true)", "cluster_release(0, 0)", "segment_create('a')", "segment_next('a')"]
    {
        session.refuses(
            &format!("SELECT snowflake_{call}"),
            "55000",
            &["coordinator\" is not set"],
        );
    }
    assert!(!server.path("data/snowflake_id.lease").exists());
}

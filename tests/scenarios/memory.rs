//! Private memory does not grow with the number of calls.

use snowflake_tests::{Coordinator, Server, StoreKind, eventually};

/// A leak of one byte in eighty calls would exceed this.
const SLACK_KB: i64 = 1024;

#[test]
fn a_backend_and_the_worker_stay_flat_from_ten_to_a_hundred_million_calls() {
    let coordinator = Coordinator::start(StoreKind::Etcd);
    let mut server = Server::new().with_real_clock().with_coordinator(&coordinator.address());
    server.set("snowflake_id.max_clock_lead", "1h").set("jit", "off");
    let server = server.ready();
    let mut session = server.connect();
    session.run("SELECT snowflake_cluster_init(true)");
    eventually("a lease", || session.try_text("SELECT snowflake_next()").ok());

    // Measured inside one statement, because its end would free a leak in its own memory.
    let processes = [("backend", session.pid()), ("worker", server.worker())];
    let columns = processes.map(|(_, pid)| {
        format!(r"substring(pg_read_file('/proc/{pid}/status') FROM 'RssAnon:\s*(\d+)')")
    });
    let samples = session.text(&format!(
        "SELECT {} FROM (SELECT generate_series(1, 100000000) AS call) AS calls
         WHERE CASE WHEN snowflake_next() > 0 THEN call % 10000000 = 0 END",
        columns.join(", ")
    ));
    let issued = "SELECT ids_issued FROM snowflake_backends WHERE pid = pg_backend_pid()";
    assert_eq!(session.number(issued), 100_000_001);

    for (column, (name, _)) in processes.into_iter().enumerate() {
        let sizes = samples.lines().map(|row| row.split('|').nth(column).unwrap());
        let sizes: Vec<i64> = sizes.map(|size| size.parse().unwrap()).collect();
        println!("RssAnon of the {name} in kB, after each 10 million calls: {sizes:?}");
        assert_eq!(sizes.len(), 10);
        assert!(sizes.iter().all(|size| size - sizes[0] <= SLACK_KB), "the {name} grew");
    }
}

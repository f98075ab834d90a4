//! What an application feels: single rows, committed to the disk.

use std::time::Duration;
use std::{fs, thread};

use snowflake_tests::Server;

use crate::measure::{median, quantile, seconds};
use crate::report::{self, Target};

const RUNS: usize = 5;

/// Within a run pgbench picks one of the two tables at random for each transaction. Both then meet
/// the same disk, whose speed from one run to the next varies by far more than 3%.
pub fn under_pgbench(server: &mut Server) {
    const CLIENTS: f64 = 4.0;
    server.connect().run("CREATE TABLE serial (id bigserial PRIMARY KEY)");
    for table in ["t", "serial"] {
        server.write(format!("{table}.sql"), format!("INSERT INTO {table} DEFAULT VALUES"));
    }
    let runs: Vec<_> = (0..RUNS).map(|run| latencies_micros(server, CLIENTS, run)).collect();
    let of_runs = |figure: &dyn Fn(&Vec<f64>) -> f64| {
        [0, 1].map(|table| median(runs.iter().map(|run| figure(&run[table]))))
    };

    let [ours, theirs] = of_runs(&|all| CLIENTS * 1e6 * all.len() as f64 / all.iter().sum::<f64>());
    let (name, target) =
        ("Single-row INSERTs against `bigserial`, throughput", Target::AtLeast(0.97, None));
    report::row(name, &format!("{ours:.0}/s"), &format!("{theirs:.0}/s"), ours / theirs, target);

    let [ours, theirs] = of_runs(&|all| quantile(all.clone(), 0.99));
    let (name, target) = ("The same, p99 latency", Target::AtMost(1.03, None));
    report::row(name, &format!("{ours:.0} µs"), &format!("{theirs:.0} µs"), ours / theirs, target);
}

/// Every transaction's latency, for each of the two scripts.
fn latencies_micros(server: &Server, clients: f64, run: usize) -> [Vec<f64>; 2] {
    let prefix = format!("run{run}");
    let options = format!(
        "--no-vacuum --protocol=prepared --client={clients} --time=10 --log --log-prefix={prefix} \
         --file=t.sql --file=serial.sql"
    );
    server.run("pgbench", &options.split(' ').collect::<Vec<_>>());
    let mut latencies = [Vec::new(), Vec::new()];
    for file in fs::read_dir(server.path("")).expect("the server's folder").flatten() {
        if file.file_name().to_string_lossy().starts_with(&prefix) {
            for line in fs::read_to_string(file.path()).expect("pgbench's log").lines() {
                let fields: Vec<&str> = line.split(' ').collect();
                let script: usize = fields[3].parse().expect("a script's number");
                latencies[script].push(fields[2].parse().expect("a latency"));
            }
        }
    }
    latencies
}

pub fn first_after_idle(server: &mut Server) {
    let mut session = server.connect();
    session.run("CREATE TABLE plain (id bigint PRIMARY KEY); INSERT INTO plain VALUES (0)");
    session.insert(1);
    let mut after_idle = |sql: &str| {
        thread::sleep(Duration::from_secs(5));
        seconds(|| session.run(sql)) * 1e6
    };
    let rounds: Vec<_> = (1..=9)
        .map(|id| {
            let plain = after_idle(&format!("INSERT INTO plain VALUES ({id})"));
            [plain, after_idle("INSERT INTO t DEFAULT VALUES")]
        })
        .collect();
    let [commit, with_id] = [0, 1].map(|at| median(rounds.iter().map(|round| round[at])));
    for (name, ours, target) in [
        (
            "First ID after five idle seconds, against a one-row commit",
            with_id - commit,
            Target::AtMost(2.0, None),
        ),
        ("The same, with its own INSERT and commit", with_id, Target::None),
    ] {
        report::row(
            name,
            &format!("{ours:.0} µs"),
            &format!("{commit:.0} µs"),
            ours / commit,
            target,
        );
    }
}

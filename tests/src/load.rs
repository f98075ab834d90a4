//! Clients that insert in the background and record every ID that they are given.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, JoinHandle};

use crate::session::{Failure, Session};
use crate::{Server, eventually};

const INSERT: &str = "INSERT INTO t SELECT FROM generate_series(1, 20) RETURNING id";

#[derive(Default)]
struct Signals {
    stop: AtomicBool,
    statements: AtomicUsize,
}

type History = (Vec<i64>, Vec<Failure>);

pub struct Load {
    signals: Arc<Signals>,
    clients: Vec<JoinHandle<History>>,
}

impl Load {
    /// Returns once the clients are inserting. They connect again when a connection is lost.
    pub fn start(server: &Server, clients: usize) -> Self {
        let signals = Arc::new(Signals::default());
        let spawn = |_| {
            let (address, signals) = (server.address(), Arc::clone(&signals));
            thread::spawn(move || insert_until_stopped(&address, &signals))
        };
        let load = Self { clients: (0..clients).map(spawn).collect(), signals };
        load.wait_for_progress();
        load
    }

    pub fn wait_for_progress(&self) {
        let goal = self.signals.statements.load(SeqCst) + 20 * self.clients.len();
        eventually("inserts", || (self.signals.statements.load(SeqCst) >= goal).then_some(()));
    }

    /// Each client's IDs in the order in which it got them, and all the errors.
    pub fn finish(self) -> (Vec<Vec<i64>>, Vec<Failure>) {
        self.wait_for_progress();
        self.stop()
    }

    /// As `finish`, for a server that may never issue another ID.
    pub fn stop(mut self) -> (Vec<Vec<i64>>, Vec<Failure>) {
        self.signals.stop.store(true, SeqCst);
        let histories = self.clients.drain(..).map(|client| client.join().expect("a client"));
        let (ids, failures): (Vec<_>, Vec<_>) = histories.unzip();
        assert_distinct(&ids.concat());
        (ids, failures.into_iter().flatten().collect())
    }

    /// Each client's IDs, of which none was repeated or refused.
    pub fn finish_without_errors(self) -> Vec<Vec<i64>> {
        let (ids, failures) = self.finish();
        assert!(failures.is_empty(), "{} errors, the first: {:?}", failures.len(), failures[0]);
        ids
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.signals.stop.store(true, SeqCst);
    }
}

fn insert_until_stopped(address: &str, signals: &Signals) -> History {
    let (mut ids, mut failures) = (Vec::new(), Vec::new());
    while !signals.stop.load(SeqCst) {
        let Ok(mut session) = Session::open(address) else {
            thread::sleep(std::time::Duration::from_millis(20));
            continue;
        };
        while !signals.stop.load(SeqCst) && !session.client.is_closed() {
            match session.try_text(INSERT) {
                Ok(rows) => {
                    ids.extend(rows.lines().map(|id| id.parse::<i64>().expect("an ID")));
                    signals.statements.fetch_add(1, SeqCst);
                }
                Err(failure) => failures.push(failure),
            }
        }
    }
    (ids, failures)
}

#[track_caller]
pub fn assert_rising<T: PartialOrd + std::fmt::Debug>(values: &[T]) {
    assert!(values.len() > 1, "too few values to compare");
    let fall = values.windows(2).find(|pair| pair[0] >= pair[1]);
    assert_eq!(fall, None, "a value does not exceed the one before");
}

#[track_caller]
pub fn assert_distinct<T: std::hash::Hash + Eq + std::fmt::Debug>(values: &[T]) {
    assert!(values.len() > 1, "too few values to compare");
    let mut seen = HashSet::new();
    assert_eq!(values.iter().find(|value| !seen.insert(*value)), None, "a value is repeated");
}

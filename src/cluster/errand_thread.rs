//! The thread that runs errands, one at a time.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread::sleep;
use std::time::Duration;

use rand::rngs::StdRng;
use snowflake_core::cluster::backoff::Backoff;
use snowflake_core::cluster::errand::{Answer, Errand, ErrandError};
use snowflake_core::cluster::lease::Terms;
use snowflake_core::cluster::store::{Fault, Outcome, StoreError};
use snowflake_core::cluster::trouble::Trouble;
use snowflake_core::time::MonotonicTime;
use snowflake_stores::Store;

use super::desk::Ticket;
use super::lease_thread::SHORT_PAUSE;
use super::threads::{News, Outbox};
use crate::clock;

const PAUSES_AFTER_CONFLICT: (Duration, Duration) =
    (Duration::from_millis(1), Duration::from_millis(20));
const PAUSES_AFTER_FAILURE: (Duration, Duration) =
    (Duration::from_millis(50), Duration::from_millis(500));

pub struct Job {
    pub errand: Errand,
    pub terms: Terms,
    /// No call to the store starts after this.
    pub deadline: MonotonicTime,
    pub waiters: Vec<Ticket>,
}

pub struct Runner {
    pub store: Box<dyn Store>,
    pub rng: StdRng,
    /// Until the store next answers. It is also why the jobs behind a failed one ran out of time.
    pub failure: Option<StoreError>,
}

impl Runner {
    pub fn run(mut self, jobs: &Receiver<Job>, outbox: &Outbox) {
        loop {
            match jobs.recv_timeout(SHORT_PAUSE) {
                Ok(job) => {
                    let answer = self.finish(&job);
                    outbox.post(News::Answer(Box::new(job), Box::new(answer)));
                }
                Err(RecvTimeoutError::Timeout) => self.store.rest(),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn finish(&mut self, job: &Job) -> Result<Answer, ErrandError> {
        let mut backoff = Backoff::default();
        while clock::monotonic() < job.deadline {
            let (first, longest) = match self.attempt(job)? {
                Some(answer) => return Ok(answer),
                None if self.failure.is_some() => PAUSES_AFTER_FAILURE,
                None => PAUSES_AFTER_CONFLICT,
            };
            sleep(backoff.next(first, longest, &mut self.rng));
        }
        Err(self.failure.map_or(ErrandError::TooSlow, |error| Trouble::Store(error).into()))
    }

    /// `None` is worth another attempt.
    fn attempt(&mut self, job: &Job) -> Result<Option<Answer>, ErrandError> {
        let snapshot = match self.store.read(&job.errand.reads(&job.terms.cluster)) {
            Ok(snapshot) => snapshot,
            Err(error) => return self.fail(error, true),
        };
        self.failure = None;
        let (write, answer) = job.errand.decide(&job.terms, &snapshot, &mut self.rng)?;
        let Some(write) = write else { return Ok(Some(answer)) };
        if clock::monotonic() >= job.deadline {
            return Ok(None);
        }
        match self.store.write(&write) {
            Ok(Outcome::Written) => Ok(Some(answer)),
            Ok(Outcome::Conflict) => Ok(None),
            // The block may be another server's, so it is dropped, and a new one asked for. Any
            // other errand could meet its own write, and take it for someone else's.
            Err(error) => self.fail(error, matches!(job.errand, Errand::Reserve { .. })),
        }
    }

    fn fail(&mut self, error: StoreError, may_repeat: bool) -> Result<Option<Answer>, ErrandError> {
        self.failure = Some(error);
        let may_pass = may_repeat && error.fault == Fault::Unreachable;
        if may_pass { Ok(None) } else { Err(Trouble::Store(error).into()) }
    }
}

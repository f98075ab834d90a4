//! Calls that may block. They take turns on a few threads, so a request that waits holds none.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use snowflake_generator::{Code, Error, Message};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::problem::Problem;

/// How many calls for IDs may wait at one time, and how many for segments.
const MAX_WAITING: usize = 250;
/// How long a request may wait in all.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Queue {
    places: Arc<Semaphore>,
    threads: Arc<Semaphore>,
    /// The last failure that concerns every call, and when it came.
    outage: Arc<Mutex<Option<(Instant, Message)>>>,
}

impl Queue {
    pub fn new(threads: usize) -> Self {
        let (places, threads) = (Semaphore::new(MAX_WAITING), Semaphore::new(threads));
        Self { places: places.into(), threads: threads.into(), outage: Arc::default() }
    }

    /// A queue with threads of its own, which shares this one's limit on waiting calls.
    pub fn beside(&self, threads: usize) -> Self {
        Self { places: Arc::clone(&self.places), ..Self::new(threads) }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Problem> {
        let overloaded = |text: &str, cause| {
            Problem::new(Code::MayPass, text, cause, "Try again, or ask another service.")
        };
        let _place = self.places.try_acquire().map_err(|_| {
            overloaded("too many requests are waiting", format!("The limit is {MAX_WAITING}."))
        })?;
        timeout(CALL_TIMEOUT, self.take_turn(call)).await.map_err(|_| {
            overloaded("the request has waited too long", format!("The limit is {CALL_TIMEOUT:?}."))
        })?
    }

    async fn take_turn<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Problem> {
        let (arrived, outage) = (Instant::now(), Arc::clone(&self.outage));
        let thread = Arc::clone(&self.threads).acquire_owned().await.map_err(system)?;
        let task = spawn_blocking(move || {
            let _thread = thread;
            let outage = || outage.lock().unwrap_or_else(PoisonError::into_inner);
            // Otherwise each call in the queue would wait the same outage out, one after the other.
            if let Some((_, message)) = outage().as_ref().filter(|(at, _)| *at > arrived) {
                return Err(message.clone());
            }
            call().map_err(|error| error.message()).inspect_err(|message| {
                if message.code == Code::MayPass {
                    *outage() = Some((Instant::now(), message.clone()));
                }
            })
        });
        Ok(task.await.map_err(system)??)
    }
}

pub fn system(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::System(io::Error::other(cause))
}

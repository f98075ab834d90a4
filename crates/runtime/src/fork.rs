//! Tells a process from the children that `fork` makes of it.

use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

static FORKS: AtomicU64 = AtomicU64::new(0);

/// The process in which something was made. Asking costs less than `getpid`.
#[derive(Clone, Copy, Debug)]
pub struct Origin(u64);

impl Origin {
    /// This process.
    pub fn here() -> Self {
        extern "C" fn note_fork() {
            FORKS.fetch_add(1, Ordering::Relaxed);
        }
        static HANDLER: Once = Once::new();
        // SAFETY: the handler only adds to an atomic, which a child may do right after `fork`.
        HANDLER.call_once(|| unsafe {
            libc::pthread_atfork(None, None, Some(note_fork));
        });
        Self(FORKS.load(Ordering::Relaxed))
    }

    /// False in a child.
    #[inline]
    pub fn is_here(self) -> bool {
        FORKS.load(Ordering::Relaxed) == self.0
    }
}

//! Whether this server is replaying WAL.

use std::path::Path;

pub fn is_standby() -> bool {
    // SAFETY: allowed in any process that is attached to shared memory.
    unsafe { pgrx::pg_sys::RecoveryInProgress() }
}

/// For the postmaster. The worker cannot always see for itself: without hot standby it starts only
/// after the promotion.
pub fn is_requested() -> bool {
    ["standby.signal", "recovery.signal"].iter().any(|name| Path::new(name).exists())
}

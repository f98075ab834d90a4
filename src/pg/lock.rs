//! Locks that only this extension's processes wait for.

use std::ffi::c_int;

use pgrx::pg_sys::{self, Oid};

/// Runs `work` while no other process runs any under the same `relation`. The relation itself is
/// not locked. The work must be brief, because `lock_timeout` does not apply: a caller that sets it
/// does not expect `nextval` to fail on an internal lock, and should not here either.
pub fn exclusively<T>(relation: Oid, work: impl FnOnce() -> T) -> T {
    let (class, mode) = (pg_sys::RelationRelationId, pg_sys::ExclusiveLock as _);
    let timeout = OtherLockTimeout::new(0);
    // SAFETY: after an error the abort releases the lock.
    unsafe { pg_sys::LockDatabaseObject(class, relation, 0, mode) };
    drop(timeout);
    let result = work();
    // SAFETY: the lock was taken above.
    unsafe { pg_sys::UnlockDatabaseObject(class, relation, 0, mode) };
    result
}

/// Keeps out other callers for the same object, and a `DROP` of it, until the transaction ends.
pub fn until_commit(class: Oid, object: Oid) {
    // SAFETY: takes any OIDs.
    unsafe { pg_sys::LockDatabaseObject(class, object, 0, pg_sys::ShareUpdateExclusiveLock as _) };
}

/// Puts `lock_timeout` back when it is dropped, which a cancelled wait does too.
pub struct OtherLockTimeout(c_int);

impl OtherLockTimeout {
    /// Zero means no timeout.
    pub fn new(millis: c_int) -> Self {
        // SAFETY: a variable of this process, which no setting changes during a wait for a lock.
        Self(unsafe { (&raw mut pg_sys::LockTimeout).replace(millis) })
    }
}

impl Drop for OtherLockTimeout {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { pg_sys::LockTimeout = self.0 };
    }
}

//! What `lastval()` gives in this session.

use std::panic::AssertUnwindSafe;

use pgrx::PgSqlErrorCode::*;
use pgrx::pg_sys::panic::CaughtError;
use pgrx::pg_sys::{self, ResourceReleasePhase};
use pgrx::{PgTryBuilder, direct_function_call};

use super::lock::OtherLockTimeout;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastValue {
    Is(i64),
    /// The session has used no sequence, or the role may not read the last one.
    Missing,
    /// Another transaction is changing or dropping that sequence.
    Unknown,
}

/// Calls `lastval()`, but neither fails nor waits. PostgreSQL has no other way to ask.
pub fn read() -> LastValue {
    let _timeout = OtherLockTimeout::new(1);
    // SAFETY: the function takes nothing, and returns a bigint. It changes nothing and takes no buffer
    // lock of its own. So after its errors only a wait for a lock must be ended, and a relation closed,
    // which the separate owner of resources does.
    unsafe {
        let (callers, flags) = (pg_sys::CurrentResourceOwner, pg_sys::MyXactFlags);
        let exits_on_error = (&raw mut pg_sys::ExitOnAnyError).replace(false);
        let own = pg_sys::ResourceOwnerCreate(callers, c"lastval".as_ptr());
        pg_sys::CurrentResourceOwner = own;
        let call = || {
            let value = direct_function_call::<i64>(pg_sys::lastval, &[]);
            // The timeout may have come just as the lock did.
            pgrx::check_for_interrupts!();
            value.map_or(LastValue::Missing, LastValue::Is)
        };
        let value = PgTryBuilder::new(AssertUnwindSafe(call))
            .catch_others(classify)
            .finally(|| pg_sys::ExitOnAnyError = exits_on_error)
            .execute();
        if !matches!(value, LastValue::Is(_)) {
            pg_sys::LockErrorCleanup();
            for phase in [
                ResourceReleasePhase::RESOURCE_RELEASE_BEFORE_LOCKS,
                ResourceReleasePhase::RESOURCE_RELEASE_LOCKS,
                ResourceReleasePhase::RESOURCE_RELEASE_AFTER_LOCKS,
            ] {
                pg_sys::ResourceOwnerRelease(own, phase, false, false);
            }
        }
        pg_sys::CurrentResourceOwner = callers;
        pg_sys::ResourceOwnerDelete(own);
        // A look at a temporary sequence must not keep the transaction from being prepared.
        pg_sys::MyXactFlags = flags;
        value
    }
}

fn classify(error: CaughtError) -> LastValue {
    let CaughtError::PostgresError(report) = &error else { error.rethrow() };
    match report.sql_error_code() {
        ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE | ERRCODE_INSUFFICIENT_PRIVILEGE => {
            LastValue::Missing
        }
        ERRCODE_LOCK_NOT_AVAILABLE => LastValue::Unknown,
        _ => error.rethrow(),
    }
}

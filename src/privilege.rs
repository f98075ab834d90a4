//! Acting with the rights of a relation's owner, so that a caller needs no grant on it.

use pgrx::pg_sys::{self, Oid};

/// Locks the relation until the transaction ends. `work` must run no code that a user could have
/// written.
pub fn as_owner_of<T>(relation: Oid, lock: u32, work: impl FnOnce() -> T) -> T {
    // SAFETY: the lock keeps the relation while its owner is read. After an error, the abort of
    // the transaction or subtransaction restores the user.
    unsafe {
        let relation = pg_sys::relation_open(relation, lock as _);
        let owner = (*(*relation).rd_rel).relowner;
        pg_sys::relation_close(relation, pg_sys::NoLock as _);

        let (mut user, mut context) = (pg_sys::InvalidOid, 0);
        pg_sys::GetUserIdAndSecContext(&mut user, &mut context);
        pg_sys::SetUserIdAndSecContext(
            owner,
            context | pg_sys::SECURITY_LOCAL_USERID_CHANGE as i32,
        );
        let result = work();
        pg_sys::SetUserIdAndSecContext(user, context);
        result
    }
}

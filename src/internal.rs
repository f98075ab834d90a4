//! The schema that holds the extension's state and helpers.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid};

use crate::error::Error;

pub const SCHEMA: &CStr = c"snowflake_id_internal";

pub fn relation(name: &'static CStr) -> Result<Oid, Error> {
    // SAFETY: catalog look-ups inside a transaction. Both give the invalid OID for no match.
    let oid = unsafe {
        pg_sys::get_relname_relid(name.as_ptr(), pg_sys::get_namespace_oid(SCHEMA.as_ptr(), true))
    };
    if oid == pg_sys::InvalidOid { Err(Error::RelationMissing(name)) } else { Ok(oid) }
}

/// Also locks the relation until the transaction ends.
pub fn locked_relation(name: &'static CStr, lock: u32) -> Result<Oid, Error> {
    loop {
        let oid = relation(name)?;
        // SAFETY: takes any OID, and brings the catalog caches up to date.
        unsafe { pg_sys::LockRelationOid(oid, lock as _) };
        // The lock may have come only after a restore dropped or replaced the relation.
        if relation(name)? == oid {
            return Ok(oid);
        }
    }
}

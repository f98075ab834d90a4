//! What roles may do.

use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, AclMode, Oid, SysCacheIdentifier};

use super::catalog::Object;

/// Stands for every role in a grant.
const PUBLIC: Oid = pg_sys::InvalidOid;

/// The role `pg_write_all_data`, whose members may update any relation without a grant.
const WRITES_ALL_DATA: Oid = Oid::from_u32(6182);

/// The role that `initdb` made, which is a superuser for good.
pub const FIRST_SUPERUSER: Oid = Oid::from_u32(10);

/// Runs `work` with a role's rights, as an operation in which no code can change the role again. The
/// role sees all the rows of its own tables.
pub fn as_role<T>(role: Oid, work: impl FnOnce() -> T) -> T {
    struct Caller(Oid, i32);
    impl Drop for Caller {
        fn drop(&mut self) {
            // SAFETY: puts back what was there.
            unsafe { pg_sys::SetUserIdAndSecContext(self.0, self.1) };
        }
    }
    const RESTRICTED: u32 = pg_sys::SECURITY_LOCAL_USERID_CHANGE
        | pg_sys::SECURITY_RESTRICTED_OPERATION
        | pg_sys::SECURITY_NOFORCE_RLS;
    let (mut user, mut context) = (pg_sys::InvalidOid, 0);
    // SAFETY: both only move variables of this process.
    unsafe {
        pg_sys::GetUserIdAndSecContext(&mut user, &mut context);
        pg_sys::SetUserIdAndSecContext(role, context | RESTRICTED as i32);
    }
    let _caller = Caller(user, context);
    work()
}

pub fn has_rights_of(member: Oid, role: Oid) -> bool {
    // SAFETY: takes any OIDs.
    unsafe { pg_sys::has_privs_of_role(member, role) }
}

pub fn is_superuser(role: Oid) -> bool {
    // SAFETY: takes any OID.
    unsafe { pg_sys::superuser_arg(role) }
}

/// Whether a role has any of these rights on a relation.
pub fn has(role: Oid, relation: Oid, rights: u32) -> bool {
    // SAFETY: raises an ordinary error if the relation is gone.
    unsafe {
        pg_sys::pg_class_aclcheck(relation, role, rights as AclMode)
            == pg_sys::AclResult::ACLCHECK_OK
    }
}

/// Whether no role but a superuser may update a relation.
pub fn only_superusers_update(relation: Oid) -> bool {
    let mut grantees = roles_in_grants(relation).into_iter().chain([PUBLIC]);
    Object::relation(relation).owner().is_some_and(is_superuser)
        && grantees.all(|role| is_superuser(role) || !has(role, relation, pg_sys::ACL_UPDATE))
        && !has_members(WRITES_ALL_DATA)
}

fn has_members(role: Oid) -> bool {
    let (cache, unused) = (SysCacheIdentifier::AUTHMEMROLEMEM as _, pg_sys::Datum::from(0));
    // SAFETY: the cache's first key is the role, and the list is released after it has been read.
    unsafe {
        let members = pg_sys::SearchSysCacheList(cache, 1, role.into(), unused, unused);
        let count = (*members).n_members;
        pg_sys::ReleaseCatCacheList(members);
        count > 0
    }
}

fn roles_in_grants(relation: Oid) -> Vec<Oid> {
    let (cache, column) = (SysCacheIdentifier::RELOID as _, pg_sys::Anum_pg_class_relacl as _);
    let (mut is_null, mut roles) = (false, null_mut());
    // SAFETY: the column holds an ACL, which is read before its row is released. `aclmembers`
    // returns the length of the array that it allocates.
    unsafe {
        let row = pg_sys::SearchSysCache1(cache, relation.into());
        if row.is_null() {
            return Vec::new();
        }
        let acl = pg_sys::SysCacheGetAttr(cache, row, column, &mut is_null);
        let count = match is_null {
            true => 0,
            false => {
                pg_sys::aclmembers(pg_sys::pg_detoast_datum(acl.cast_mut_ptr()).cast(), &mut roles)
            }
        };
        pg_sys::ReleaseSysCache(row);
        (0..count as usize).map(|at| *roles.add(at)).collect()
    }
}

/// Whether a role has the rights of an installed extension's owner.
pub fn owns_extension(role: Oid, name: &CStr) -> bool {
    // SAFETY: both raise an ordinary error if the extension is gone.
    unsafe {
        let extension = pg_sys::get_extension_oid(name.as_ptr(), false);
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        return pg_sys::pg_extension_ownercheck(extension, role);
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        return pg_sys::object_ownercheck(pg_sys::ExtensionRelationId, extension, role);
    }
}

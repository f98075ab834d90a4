//! Look-ups in the system catalogs. They need a transaction, and no grant.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::{NonNull, null_mut};

use pgrx::pg_sys::{self, Oid, SysCacheIdentifier};

/// The catalog `pg_attrdef`, which holds the columns' defaults.
pub const COLUMN_DEFAULTS: Oid = Oid::from_u32(2604);
const PG_DEPEND: Oid = Oid::from_u32(2608);
const BY_DEPENDENT: Oid = Oid::from_u32(2673);
const BY_REFERENCED: Oid = Oid::from_u32(2674);

/// A row of some catalog.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Object {
    pub catalog: Oid,
    pub oid: Oid,
}

/// A row of `pg_depend`, as it lies on the disk.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dependency {
    pub dependent: Object,
    dependent_column: c_int,
    pub referenced: Object,
    referenced_column: c_int,
    kind: c_char,
}

impl Dependency {
    /// The dependent goes when the other object does, as a default does with its column.
    pub fn is_automatic(&self) -> bool {
        self.kind as u8 == b'a'
    }
}

impl Object {
    pub fn relation(oid: Oid) -> Self {
        Self { catalog: pg_sys::RelationRelationId, oid }
    }

    /// What this object depends on.
    pub fn dependencies(self) -> Vec<Dependency> {
        self.scan(BY_DEPENDENT, 1)
    }

    /// What depends on this object.
    pub fn dependents(self) -> Vec<Dependency> {
        self.scan(BY_REFERENCED, 4)
    }

    fn scan(self, index: Oid, first_column: i16) -> Vec<Dependency> {
        let (lock, mut rows) = (pg_sys::AccessShareLock as _, Vec::new());
        let mut keys = [pg_sys::ScanKeyData::default(); 2];
        // SAFETY: the index begins with these two columns, and each row has the fixed layout of
        // `Dependency`, which is copied before the scan moves on.
        unsafe {
            for ((key, column), value) in
                keys.iter_mut().zip(first_column..).zip([self.catalog, self.oid])
            {
                let (strategy, equal) =
                    (pg_sys::BTEqualStrategyNumber as _, pg_sys::F_OIDEQ.into());
                pg_sys::ScanKeyInit(key, column, strategy, equal, value.into());
            }
            let table = pg_sys::table_open(PG_DEPEND, lock);
            let scan =
                pg_sys::systable_beginscan(table, index, true, null_mut(), 2, keys.as_mut_ptr());
            while let Some(row) = NonNull::new(pg_sys::systable_getnext(scan)) {
                rows.push(pg_sys::GETSTRUCT(row.as_ptr()).cast::<Dependency>().read());
            }
            pg_sys::systable_endscan(scan);
            pg_sys::table_close(table, lock);
        }
        rows
    }

    /// The owner of a relation or a type. `None` for anything else.
    pub fn owner(self) -> Option<Oid> {
        // SAFETY: each cache is read as the rows of its own catalog.
        unsafe {
            match self.catalog {
                pg_sys::RelationRelationId => cached(
                    SysCacheIdentifier::RELOID,
                    self.oid,
                    |row: &pg_sys::FormData_pg_class| row.relowner,
                ),
                pg_sys::TypeRelationId => cached(
                    SysCacheIdentifier::TYPEOID,
                    self.oid,
                    |row: &pg_sys::FormData_pg_type| row.typowner,
                ),
                _ => None,
            }
        }
    }
}

/// Reads the fixed columns of a cached row.
///
/// # Safety
/// The cache must be keyed by an OID, and its rows must begin with a `Row`.
pub(super) unsafe fn cached<Row, T>(
    cache: SysCacheIdentifier::Type,
    oid: Oid,
    read: impl FnOnce(&Row) -> T,
) -> Option<T> {
    // SAFETY: the caller vouches for the type. The row is released after it has been read.
    unsafe {
        let row = NonNull::new(pg_sys::SearchSysCache1(cache as _, oid.into()))?.as_ptr();
        let value = read(&*pg_sys::GETSTRUCT(row).cast());
        pg_sys::ReleaseSysCache(row);
        Some(value)
    }
}

/// The invalid OID if there is no such schema.
pub fn schema(name: &CStr) -> Oid {
    // SAFETY: raises no error for a missing schema.
    unsafe { pg_sys::get_namespace_oid(name.as_ptr(), true) }
}

/// The body of the function with exactly these arguments.
pub fn function_text(schema_name: &CStr, name: &CStr, arguments: &[Oid]) -> Option<Vec<u8>> {
    let (cache, mut is_null) = (SysCacheIdentifier::PROCNAMEARGSNSP as _, false);
    // SAFETY: these are the cache's three keys. The column is a text that is never null, and is copied
    // before its row is released.
    unsafe {
        let types = pg_sys::buildoidvector(arguments.as_ptr(), arguments.len() as _);
        let row = pg_sys::SearchSysCache3(
            cache,
            name.as_ptr().into(),
            types.into(),
            schema(schema_name).into(),
        );
        let row = NonNull::new(row)?.as_ptr();
        let text =
            pg_sys::SysCacheGetAttr(cache, row, pg_sys::Anum_pg_proc_prosrc as _, &mut is_null);
        let text = CStr::from_ptr(pg_sys::text_to_cstring(text.cast_mut_ptr())).to_bytes().to_vec();
        pg_sys::ReleaseSysCache(row);
        Some(text)
    }
}

/// Whether a function is volatile, and either written in a language that can call others, or has a name
/// that starts with `prefix`.
pub fn may_call(function: Oid, prefix: &[u8]) -> bool {
    const COMPILED: [Oid; 2] = [Oid::from_u32(12), Oid::from_u32(13)];
    let read = |row: &pg_sys::FormData_pg_proc| {
        row.provolatile as u8 == b'v'
            && (!COMPILED.contains(&row.prolang)
                || row.proname.data.map(|it| it as u8).starts_with(prefix))
    };
    // SAFETY: the cache holds the rows of `pg_proc`.
    unsafe { cached(SysCacheIdentifier::PROCOID, function, read) }.unwrap_or(false)
}

pub fn relation(schema: &CStr, name: &CStr) -> Option<Oid> {
    // SAFETY: gives the invalid OID for no match.
    let oid = unsafe { pg_sys::get_relname_relid(name.as_ptr(), self::schema(schema)) };
    (oid != pg_sys::InvalidOid).then_some(oid)
}

/// Finds a relation, and locks it until the transaction ends.
pub fn locked_relation(schema: &CStr, name: &CStr, lock: u32) -> Option<Oid> {
    loop {
        let oid = relation(schema, name)?;
        // SAFETY: takes any OID, and brings the catalog caches up to date.
        unsafe { pg_sys::LockRelationOid(oid, lock as _) };
        // The lock may have come only after a restore dropped or replaced the relation.
        if relation(schema, name)? == oid {
            return Some(oid);
        }
    }
}

pub fn database(name: &CStr) -> Option<Oid> {
    // SAFETY: gives the invalid OID for no match.
    Some(unsafe { pg_sys::get_database_oid(name.as_ptr(), true) })
        .filter(|oid| *oid != pg_sys::InvalidOid)
}

/// Has every backend plan again what depends on a relation, once this transaction commits.
pub fn invalidate(relation: Oid) {
    // SAFETY: raises an ordinary error if the relation is gone.
    unsafe { pg_sys::CacheInvalidateRelcacheByRelid(relation) };
}

/// The name of this backend's database.
pub fn database_name() -> Vec<u8> {
    // SAFETY: the result is null or a C string, which is copied at once.
    unsafe {
        let name = NonNull::new(pg_sys::get_database_name(pg_sys::MyDatabaseId));
        name.map_or_else(Vec::new, |name| CStr::from_ptr(name.as_ptr()).to_bytes().into())
    }
}

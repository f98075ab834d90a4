//! The table of scramble keys. It is read and written directly, so the caller needs no right to it, no
//! secret passes through a query or a plan, and no trigger or rule of its owner runs.

use std::num::NonZeroUsize;
use std::ptr::null_mut;

use pgrx::pg_sys::Oid;
use pgrx::prelude::*;
use pgrx::{PgRelation, heap_getattr};

use crate::error::Error;
use crate::horizon::schema;
use crate::pg::memory;

const NAME_COLUMN: i16 = 1;
const SECRET_COLUMN: NonZeroUsize = NonZeroUsize::new(2).unwrap();

pub struct Table {
    relation: PgRelation,
    /// It may be missing, because a restore builds it last. A scan then reads the whole table.
    primary_key: Option<Oid>,
    has_other_indexes: bool,
}

impl Table {
    /// Opens the table under a lock that lasts for the transaction. There is none before the first key.
    pub fn open(lock: u32) -> Result<Option<Self>, Error> {
        let Ok(oid) = schema::locked_relation(c"keys", lock) else { return Ok(None) };
        // SAFETY: the relation is locked.
        let relation = unsafe { PgRelation::open(oid) };
        let types: Vec<_> = relation.tuple_desc().iter().map(|column| column.atttypid).collect();
        if !relation.is_table() || !types.starts_with(&[pg_sys::TEXTOID, pg_sys::BYTEAOID]) {
            return Err(Error::KeysDamaged);
        }
        // The table's owner can give any index any name, but a primary key is always a B-tree of this
        // table's plain columns, with their types' own operators.
        // SAFETY: the relation is open, and listing its indexes fills that field in.
        let indexes = unsafe { pg_sys::RelationGetIndexList(relation.as_ptr()).as_ref() };
        let primary_key = Some(relation.rd_pkindex).filter(|index| *index != pg_sys::InvalidOid);
        let has_other_indexes =
            indexes.map_or(0, |list| list.length) > primary_key.is_some().into();
        Ok(Some(Self { relation, primary_key, has_other_indexes }))
    }

    pub fn owner(&self) -> Oid {
        // SAFETY: an open relation has its catalog row.
        unsafe { (*self.relation.rd_rel).relowner }
    }

    /// The stored secret of this name, which is in the database's encoding, or else every one.
    ///
    /// It reads the latest rows, not the statement's. A key never changes, and an older snapshot would
    /// find the table empty after it has been rewritten.
    pub fn stored(&self, name: Option<&[u8]>) -> Vec<Vec<u8>> {
        let (columns, mut secrets) = (self.relation.tuple_desc(), Vec::new());
        let mut condition = pg_sys::ScanKeyData::default();
        let index = name.and(self.primary_key);
        // SAFETY: the columns' types were checked, and each secret is copied before the scan moves on.
        unsafe {
            if let Some(name) = name {
                let (strategy, equal) =
                    (pg_sys::BTEqualStrategyNumber as _, pg_sys::F_TEXTEQ.into());
                pg_sys::ScanKeyInit(
                    &mut condition,
                    NAME_COLUMN,
                    strategy,
                    equal,
                    memory::text(name),
                );
            }
            let scan = pg_sys::systable_beginscan(
                self.relation.as_ptr(),
                index.unwrap_or_default(),
                index.is_some(),
                null_mut(),
                name.is_some().into(),
                &mut condition,
            );
            while let Some(row) = pg_sys::systable_getnext(scan).as_mut() {
                let secret = heap_getattr(&PgBox::from_pg(row), SECRET_COLUMN, &columns);
                secrets.push(secret.unwrap_or_default());
            }
            pg_sys::systable_endscan(scan);
        }
        secrets
    }

    pub fn insert(&self, name: &[u8], stored: &[u8]) -> Result<(), Error> {
        let columns = self.relation.tuple_desc();
        // SAFETY: an open relation has its catalog row.
        let is_heap = unsafe { (*self.relation.rd_rel).relam } == pg_sys::HEAP_TABLE_AM_OID;
        if !is_heap || self.has_other_indexes || columns.len() != 2 {
            return Err(Error::KeysDamaged);
        }
        // SAFETY: the table is a heap of these two columns. Its only index has no expression, which
        // this way of inserting could not work out.
        unsafe {
            let (mut values, mut nulls) = ([memory::text(name), memory::text(stored)], [false; 2]);
            let row =
                pg_sys::heap_form_tuple(columns.as_ptr(), values.as_mut_ptr(), nulls.as_mut_ptr());
            pg_sys::CatalogTupleInsert(self.relation.as_ptr(), row);
            pg_sys::CommandCounterIncrement();
        }
        Ok(())
    }
}

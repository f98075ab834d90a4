//! SQL values for which pgrx's own conversions can panic, allocate or do not exist.

use pgrx::callconv::{Arg, ArgAbi, BoxRet, FcInfo};
use pgrx::datum::Datum;
use pgrx::prelude::*;
use pgrx::{impl_sql_translatable, varlena};
use snowflake_core::time::WallTime;

/// PostgreSQL counts from 2000-01-01.
const POSTGRES_EPOCH_UNIX_MICROS: i64 = 946_684_800_000_000;

/// A `text` argument in the database's encoding, which need not be UTF-8.
#[derive(Clone, Copy)]
pub struct Text<'call>(pub &'call [u8]);

impl_sql_translatable!(Text<'_>, arg_only = "text");

// SAFETY: the SQL type is `text`, whose datum points to a varlena that outlives the call.
unsafe impl<'call> ArgAbi<'call> for Text<'call> {
    #[inline]
    unsafe fn unbox_arg_unchecked(argument: Arg<'_, 'call>) -> Self {
        // SAFETY: as above. The bytes are read only once the value is plain and in memory.
        unsafe {
            let datum: Option<pg_sys::Datum> = argument.unbox_arg_using_from_datum();
            let Some(mut text) = datum.map(pg_sys::Datum::cast_mut_ptr) else { return Self(&[]) };
            if varlena::varatt_is_1b_e(text) || varlena::varatt_is_4b_c(text) {
                text = pg_sys::pg_detoast_datum_packed(text);
            }
            Self(varlena::varlena_to_byte_slice(text))
        }
    }
}

#[derive(Clone, Copy)]
pub struct Timestamptz(pub WallTime);

impl_sql_translatable!(Timestamptz, "timestamptz");

impl Timestamptz {
    #[inline]
    pub fn datum(self) -> pg_sys::Datum {
        (self.0.unix_micros - POSTGRES_EPOCH_UNIX_MICROS).into()
    }
}

impl IntoDatum for Timestamptz {
    fn into_datum(self) -> Option<pg_sys::Datum> {
        Some(self.datum())
    }

    fn type_oid() -> pg_sys::Oid {
        pg_sys::TIMESTAMPTZOID
    }
}

// SAFETY: a `timestamptz` is an integer passed by value.
unsafe impl BoxRet for Timestamptz {
    #[inline]
    unsafe fn box_into<'call>(self, call: &mut FcInfo<'call>) -> Datum<'call> {
        // SAFETY: as above.
        unsafe { call.return_raw_datum(self.datum()) }
    }
}

/// One row, for a function with OUT parameters. pgrx would make that a set, which cannot be used
/// in an index or a WHERE clause.
pub struct Row(pub pg_sys::Datum);

impl_sql_translatable!(Row, "record");

// SAFETY: `CallSite::row` makes the datum, for the call's own result type.
unsafe impl BoxRet for Row {
    unsafe fn box_into<'call>(self, call: &mut FcInfo<'call>) -> Datum<'call> {
        // SAFETY: as above.
        unsafe { call.return_raw_datum(self.0) }
    }
}

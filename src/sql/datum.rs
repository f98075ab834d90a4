//! SQL values for which pgrx's own conversions can panic, allocate or do not exist.

use pgrx::callconv::{Arg, ArgAbi, BoxRet, FcInfo};
use pgrx::datum::Datum;
use pgrx::pg_sys::Oid;
use pgrx::prelude::*;
use pgrx::{impl_sql_translatable, varlena};
use snowflake_core::time::WallTime;

use crate::error::{Error, OrRaise};
use crate::pg::{encoding, memory};

/// PostgreSQL counts from 2000-01-01.
const POSTGRES_EPOCH_UNIX_MICROS: i64 = 946_684_800_000_000;

/// A `text` argument in the database's encoding, which need not be UTF-8.
#[derive(Clone, Copy)]
pub struct Text<'call>(pub &'call [u8]);

impl<'call> Text<'call> {
    /// The text in UTF-8, as the core's parsers take it.
    #[inline]
    pub fn pasted(self) -> &'call [u8] {
        encoding::for_parsing(self.0)
    }
}

impl_sql_translatable!(Text<'_>, arg_only = "text");

impl FromDatum for Text<'_> {
    #[inline]
    unsafe fn from_polymorphic_datum(datum: pg_sys::Datum, is_null: bool, _: Oid) -> Option<Self> {
        let mut text = (!is_null).then(|| datum.cast_mut_ptr())?;
        // SAFETY: the datum points to a varlena that outlives the call. Its bytes are read only
        // once the value is plain and in memory.
        unsafe {
            if varlena::varatt_is_1b_e(text) || varlena::varatt_is_4b_c(text) {
                text = pg_sys::pg_detoast_datum_packed(text);
            }
            Some(Self(varlena::varlena_to_byte_slice(text)))
        }
    }
}

/// A `text` result of a fixed width. ASCII is valid in every server encoding.
pub struct Ascii<const WIDTH: usize>(pub [u8; WIDTH]);

impl_sql_translatable!(Ascii<11>, "text");
impl_sql_translatable!(Ascii<13>, "text");
impl_sql_translatable!(Ascii<26>, "text");

// SAFETY: the datum is a new `text`.
unsafe impl<const WIDTH: usize> BoxRet for Ascii<WIDTH> {
    #[inline]
    unsafe fn box_into<'call>(self, call: &mut FcInfo<'call>) -> Datum<'call> {
        // SAFETY: as above.
        unsafe { call.return_raw_datum(memory::text(&self.0)) }
    }
}

/// A `text` result in the database's encoding.
pub struct NewText(pub Vec<u8>);

impl_sql_translatable!(NewText, "text");

// SAFETY: the datum is a new `text`.
unsafe impl BoxRet for NewText {
    unsafe fn box_into<'call>(self, call: &mut FcInfo<'call>) -> Datum<'call> {
        // SAFETY: as above.
        unsafe { call.return_raw_datum(memory::text(&self.0)) }
    }
}

/// A `uuid` result.
pub struct NewUuid(pub uuid::Uuid);

impl_sql_translatable!(NewUuid, "uuid");

// SAFETY: a `uuid` is a pointer to its 16 bytes.
unsafe impl BoxRet for NewUuid {
    #[inline(always)]
    unsafe fn box_into<'call>(self, call: &mut FcInfo<'call>) -> Datum<'call> {
        // SAFETY: as above.
        unsafe { call.return_raw_datum(memory::result(self.0.into_bytes())) }
    }
}

pub struct Regclass(pub Oid);

impl_sql_translatable!(Regclass, arg_only = "regclass");

impl FromDatum for Regclass {
    unsafe fn from_polymorphic_datum(datum: pg_sys::Datum, is_null: bool, _: Oid) -> Option<Self> {
        (!is_null).then(|| Self(Oid::from_u32(datum.value() as u32)))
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

impl FromDatum for Timestamptz {
    /// Saturates, so that `infinity` and `-infinity` stay beyond every layout's range.
    #[inline]
    unsafe fn from_polymorphic_datum(datum: pg_sys::Datum, is_null: bool, _: Oid) -> Option<Self> {
        let unix_micros = (datum.value() as i64).saturating_add(POSTGRES_EPOCH_UNIX_MICROS);
        (!is_null).then_some(Self(WallTime { unix_micros }))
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

macro_rules! arguments_from_datum {
    ($($type:ty),*) => {$(
        // SAFETY: the type's `FromDatum` reads a datum of the SQL type that it translates to.
        unsafe impl<'call> ArgAbi<'call> for $type {
            #[inline]
            unsafe fn unbox_arg_unchecked(argument: Arg<'_, 'call>) -> Self {
                // SAFETY: as above.
                let value = unsafe { argument.unbox_arg_using_from_datum() };
                // Only a declaration that lacks STRICT could pass a NULL.
                value.ok_or(Error::ScriptMismatch).or_raise()
            }
        }
    )*};
}

arguments_from_datum!(Text<'call>, Regclass, Timestamptz);

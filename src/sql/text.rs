//! IDs as short text.

use pgrx::prelude::*;
use snowflake_core::Id;
use snowflake_core::digits::{self, Base};

use super::datum::{Ascii, Text};
use crate::error::OrRaise;

#[pg_extern(immutable, parallel_safe)]
fn snowflake_to_base62(id: i64) -> Ascii<11> {
    Ascii(digits::to_base62(Id::try_from(id).or_raise()))
}

#[pg_extern(immutable, parallel_safe)]
fn snowflake_to_base32(id: i64) -> Ascii<13> {
    Ascii(digits::to_base32(Id::try_from(id).or_raise()))
}

#[pg_extern(immutable, parallel_safe)]
fn snowflake_from_base62(encoded: Text<'_>) -> i64 {
    Base::SixtyTwo.read(encoded.pasted()).or_raise().get()
}

#[pg_extern(immutable, parallel_safe)]
fn snowflake_from_base32(encoded: Text<'_>) -> i64 {
    Base::ThirtyTwo.read(encoded.pasted()).or_raise().get()
}

#[pg_extern(immutable, parallel_safe)]
fn snowflake_from_decimal(encoded: Text<'_>) -> i64 {
    Base::Ten.read(encoded.pasted()).or_raise().get()
}

//! UUIDs and ULIDs.

use pgrx::prelude::*;
use rand::Rng;
use snowflake_core::sortable::{self, Stamp, Stamps};
use snowflake_runtime::clock;
use uuid::Uuid;

use super::datum::{Ascii, NewUuid, Text, Timestamptz};
use crate::error::{Error, OrRaise};
use crate::{random, state};

#[pg_extern(volatile, parallel_safe)]
fn uuid_v4_opaque() -> NewUuid {
    let bits = random::draw(|rng| u128::from(rng.next_u64()) << 64 | u128::from(rng.next_u64()));
    NewUuid(uuid::Builder::from_random_bytes(bits.to_ne_bytes()).into_uuid())
}

#[pg_extern(volatile, parallel_safe)]
fn uuid_v7_sortable() -> NewUuid {
    NewUuid(next_stamp().uuid(random::draw(Rng::next_u64)))
}

#[pg_extern(volatile, parallel_safe)]
fn uuid_v7_at(created_at: Timestamptz) -> NewUuid {
    NewUuid(stamp_at(created_at).uuid(random::draw(Rng::next_u64)))
}

#[pg_extern(immutable, parallel_safe)]
fn uuid_v7_time(id: pgrx::Uuid) -> Option<Timestamptz> {
    sortable::uuid_time(Uuid::from_bytes(*id)).map(Timestamptz)
}

#[pg_extern(immutable, parallel_safe)]
fn uuid_v7_floor(created_at: Timestamptz) -> NewUuid {
    NewUuid(sortable::uuid_floor(created_at.0))
}

#[pg_extern(volatile, parallel_safe)]
fn ulid_next() -> Ascii<26> {
    Ascii(next_stamp().ulid(random::draw(Rng::next_u64)))
}

#[pg_extern(volatile, parallel_safe)]
fn ulid_at(created_at: Timestamptz) -> Ascii<26> {
    Ascii(stamp_at(created_at).ulid(random::draw(Rng::next_u64)))
}

#[pg_extern(immutable, parallel_safe)]
fn ulid_time(ulid: Text<'_>) -> Timestamptz {
    Timestamptz(sortable::time_of(sortable::read_ulid(ulid.pasted()).or_raise()))
}

#[pg_extern(immutable, parallel_safe)]
fn ulid_to_uuid(ulid: Text<'_>) -> NewUuid {
    NewUuid(Uuid::from_u128(sortable::read_ulid(ulid.pasted()).or_raise()))
}

#[pg_extern(immutable, parallel_safe)]
fn ulid_from_uuid(id: pgrx::Uuid) -> Ascii<26> {
    Ascii(sortable::ulid_text(u128::from_be_bytes(*id)))
}

fn stamp_at(time: Timestamptz) -> Stamp {
    Stamp::at(time.0).ok_or(Error::KeyTimeOutOfRange).or_raise()
}

/// The next stamp. Stamps rise across the server if the library is preloaded, and otherwise within
/// the session.
#[inline]
fn next_stamp() -> Stamp {
    static OF_SESSION: Stamps = Stamps::new();
    match state::get() {
        Ok(shared) => shared.stamps.0.next(shared.microsecond()),
        Err(_) => OF_SESSION.next(clock::wall()),
    }
}

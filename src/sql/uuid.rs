//! UUIDs.

use pgrx::prelude::*;
use rand::Rng;

use crate::random;

#[pg_extern(volatile, parallel_safe)]
fn uuid_v4_opaque() -> pgrx::Uuid {
    let bits = random::draw(|rng| u128::from(rng.next_u64()) << 64 | u128::from(rng.next_u64()));
    let uuid = uuid::Builder::from_random_bytes(bits.to_ne_bytes()).into_uuid();
    pgrx::Uuid::from_bytes(uuid.into_bytes())
}

//! The stored form of a key's secret.

use snowflake_core::wrapping::{Secret, UnwrapError, WrappingKey, unwrap};

/// Worked out from `docs/formats.md`, with another implementation of SHA-256.
const WRAPPED: &str = "f29e1ed7236e3be1f875f0a6826345d4ccc1d45f5ee840558699b6f87d3c6703\
                       39c00d95edbaec7ea2a6c378d65676408068982f5bc518f46c7c15dee58f7fb1";

#[test]
fn is_the_documented_one_and_no_change_to_it_goes_unnoticed() {
    let secret: Secret = std::array::from_fn(|at| at as u8);
    let key = WrappingKey(secret.map(|byte| byte + 32));
    let stored = key.wrap(b"users", &secret);
    assert_eq!(stored.iter().map(|byte| format!("{byte:02x}")).collect::<String>(), WRAPPED);
    assert_eq!(unwrap(b"users", &stored, Some(key)), Ok(secret));
    assert_eq!(unwrap(b"users", &secret, None), Ok(secret));

    assert_eq!(unwrap(b"users", &stored, None), Err(UnwrapError::NoWrappingKey));
    assert_eq!(unwrap(b"users", &stored[1..], Some(key)), Err(UnwrapError::WrongLength));
    assert_eq!(unwrap(b"Users", &stored, Some(key)), Err(UnwrapError::FailsCheck));
    assert_eq!(unwrap(b"users", &stored, Some(WrappingKey(secret))), Err(UnwrapError::FailsCheck));
    for bit in 0..512 {
        let mut changed = stored.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(unwrap(b"users", &changed, Some(key)), Err(UnwrapError::FailsCheck));
    }
}

//! How a key's secret is stored. Any table can be published, so a row alone must not reveal it: it is
//! wrapped under a value that lies in the catalog. `docs/formats.md` lays this out. It takes only
//! SHA-256, which plain SQL has too.

use sha2::{Digest, Sha256};

use crate::scramble::SECRET_BYTES;

/// The AES key of a scramble key.
pub type Secret = [u8; SECRET_BYTES];

/// The random value under which one database's secrets are wrapped.
#[derive(Clone, Copy)]
pub struct WrappingKey(pub [u8; 32]);

/// Why a stored secret cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwrapError {
    /// It has the length of neither a bare secret nor a wrapped one.
    WrongLength,
    /// It is wrapped, and the database has no wrapping key.
    NoWrappingKey,
    /// It was wrapped under another wrapping key or name, or has been changed.
    FailsCheck,
}

impl WrappingKey {
    /// The check, and then the secret under a pad that is derived from the check. `name` is in UTF-8.
    pub fn wrap(&self, name: &[u8], secret: &Secret) -> Vec<u8> {
        let check = self.check(name, secret);
        [check, self.pad(&check, secret)].concat()
    }

    /// A name is never empty, so no input here is also one of `pad`.
    fn check(&self, name: &[u8], secret: &Secret) -> [u8; 32] {
        Sha256::digest([&self.0, secret, name].concat()).into()
    }

    fn pad(&self, check: &[u8; 32], bytes: &Secret) -> Secret {
        let pad = Sha256::digest([self.0, *check].concat());
        std::array::from_fn(|at| bytes[at] ^ pad[at])
    }
}

/// A stored secret that is not wrapped, as versions before 0.3.0 wrote it.
pub fn bare(stored: &[u8]) -> Option<&Secret> {
    stored.try_into().ok()
}

/// Reads a stored secret, whether it is bare or wrapped.
pub fn unwrap(name: &[u8], stored: &[u8], key: Option<WrappingKey>) -> Result<Secret, UnwrapError> {
    match stored.as_chunks() {
        ([secret], []) => Ok(*secret),
        ([check, padded], []) => {
            let key = key.ok_or(UnwrapError::NoWrappingKey)?;
            let secret = key.pad(check, padded);
            (key.check(name, &secret) == *check).then_some(secret).ok_or(UnwrapError::FailsCheck)
        }
        _ => Err(UnwrapError::WrongLength),
    }
}

//! A keyed permutation of IDs: FF1 with AES-256 over an ID's 63 bits, most significant first, with
//! the key's name as the tweak. Its results end up in URLs, so none of this may ever change.

use aes::Aes256;
use fpe::ff1::{FF1, NumeralString, Operations};

use crate::id::Id;
use crate::pasted;

/// The length of a key's secret, which is an AES-256 key.
pub const SECRET_BYTES: usize = 32;
const RADIX: u32 = 2;
const ID_BITS: usize = 63;

/// Whether a name in UTF-8 has 1 to 63 characters, and nothing at its ends that cannot be seen.
pub fn is_valid_name(name: &[u8]) -> bool {
    str::from_utf8(name)
        .is_ok_and(|name| (1..=63).contains(&name.chars().count()) && pasted::trim(name) == name)
}

/// One named key, with its cipher set up. Keep it between calls, since that takes time.
pub struct ScrambleKey {
    cipher: FF1<Aes256>,
    tweak: Vec<u8>,
}

impl ScrambleKey {
    /// Sets up the cipher. `name` must be in UTF-8, so that a key gives the same results in
    /// databases of any encoding.
    pub fn new(name: &[u8], secret: &[u8; SECRET_BYTES]) -> Self {
        Self { cipher: FF1::new(secret, RADIX).expect("FF1 takes radix 2"), tweak: name.to_vec() }
    }

    /// The ID to show in public. No two IDs give the same one.
    pub fn scramble(&self, id: Id) -> Id {
        self.cipher.encrypt(&self.tweak, &Bits::of(id)).expect("FF1 takes 63 bits").id()
    }

    /// Undoes [`ScrambleKey::scramble`]. Under the wrong key it gives a wrong ID, and no error.
    pub fn unscramble(&self, id: Id) -> Id {
        self.cipher.decrypt(&self.tweak, &Bits::of(id)).expect("FF1 takes 63 bits").id()
    }
}

/// A string of bits in one integer. The strings of the crate `fpe` would allocate big integers in
/// every round.
struct Bits {
    value: u64,
    len: usize,
}

impl Bits {
    fn of(id: Id) -> Self {
        Self { value: id.0.cast_unsigned(), len: ID_BITS }
    }

    fn id(self) -> Id {
        Id(self.value.cast_signed())
    }

    fn modulo(value: u64, len: usize) -> Self {
        Self { value: value & ((1 << len) - 1), len }
    }
}

/// Big-endian bytes as a number, of which only the low bits matter.
fn number(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0, |number, byte| number << 8 | u64::from(byte))
}

impl NumeralString for Bits {
    type Ops = Self;

    fn is_valid(&self, radix: u32) -> bool {
        radix == RADIX
    }

    fn numeral_count(&self) -> usize {
        self.len
    }

    fn split(&self) -> (Self, Self) {
        let (high, low) = (self.len / 2, self.len.div_ceil(2));
        (Self::modulo(self.value >> low, high), Self::modulo(self.value, low))
    }

    fn concat(high: Self, low: Self) -> Self {
        Self { value: high.value << low.len | low.value, len: high.len + low.len }
    }
}

impl Operations for Bits {
    /// Each half has 31 or 32 bits.
    type Bytes = [u8; 4];

    fn numeral_count(&self) -> usize {
        self.len
    }

    fn to_be_bytes(&self, _radix: u32, _bytes: usize) -> [u8; 4] {
        (self.value as u32).to_be_bytes()
    }

    fn add_mod_exp(self, other: impl Iterator<Item = u8>, _radix: u32, len: usize) -> Self {
        Self::modulo(self.value.wrapping_add(number(other)), len)
    }

    fn sub_mod_exp(self, other: impl Iterator<Item = u8>, _radix: u32, len: usize) -> Self {
        Self::modulo(self.value.wrapping_sub(number(other)), len)
    }
}

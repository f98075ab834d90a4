//! UUIDv7 and ULID: 128-bit keys that sort by time and need no node number.

use std::sync::atomic::{AtomicU64, Ordering};

use ulid::Ulid;
use uuid::{Builder, Uuid, Variant, Version};

use crate::excerpt::Excerpt;
use crate::pasted;
use crate::time::WallTime;

const FRACTION_BITS: u32 = 16;
const MAX_MILLIS: i64 = (1 << 48) - 1;
const ULID_LENGTH: usize = 26;

/// The ordered part of a key: 48 bits of Unix milliseconds, then 16 bits of a millisecond's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(u64);

/// The last stamp given out.
#[derive(Debug, Default)]
pub struct Stamps(AtomicU64);

impl Stamps {
    /// Has given out nothing, so the first stamp is the clock's.
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// The clock's stamp, or one above the last if the clock is not past that. It never waits.
    #[inline]
    pub fn next(&self, now: WallTime) -> Stamp {
        let Stamp(clock) = Stamp::of(now.unix_micros.clamp(0, MAX_MILLIS * 1000).cast_unsigned());
        let after = |last: u64| clock.max(last.saturating_add(1));
        Stamp(after(self.0.update(Ordering::AcqRel, Ordering::Acquire, after)))
    }
}

impl Stamp {
    /// The stamp of an instant, if that lies between 1970 and the end of the 48 bits.
    pub fn at(time: WallTime) -> Option<Self> {
        let is_in_range = (0..(MAX_MILLIS + 1) * 1000).contains(&time.unix_micros);
        is_in_range.then(|| Self::of(time.unix_micros.cast_unsigned()))
    }

    #[inline]
    fn of(unix_micros: u64) -> Self {
        let fraction = ((unix_micros % 1000) << FRACTION_BITS) / 1000;
        Self(((unix_micros / 1000) << FRACTION_BITS) | fraction)
    }

    /// A UUIDv7 that sorts like the stamp. The fraction's 16 bits lie on both sides of the variant,
    /// which leaves room for 58 of the random bits.
    #[inline]
    pub fn uuid(self, random: u64) -> Uuid {
        let (millis, fraction) = (self.0 >> FRACTION_BITS, self.0 & 0xffff);
        v7(millis << 16 | fraction >> 4, (fraction & 0xf) << 58 | random >> 6)
    }

    /// A ULID's text, with the stamp in the upper half and all 64 random bits in the lower.
    #[inline]
    pub fn ulid(self, random: u64) -> [u8; ULID_LENGTH] {
        ulid_text(u128::from(self.0) << 64 | u128::from(random))
    }
}

#[inline]
fn v7(high: u64, low: u64) -> Uuid {
    let bits = Builder::from_u128(u128::from(high) << 64 | u128::from(low));
    bits.with_version(Version::SortRand).with_variant(Variant::RFC4122).into_uuid()
}

/// The lowest UUIDv7 of an instant's millisecond. Outside their range, the nearest one.
pub fn uuid_floor(time: WallTime) -> Uuid {
    match time.unix_micros.max(0) / 1000 {
        millis @ ..=MAX_MILLIS => v7(millis.cast_unsigned() << 16, 0),
        _ => v7(u64::MAX, u64::MAX),
    }
}

/// The millisecond of a UUIDv7, or `None` for any other kind of UUID.
pub fn uuid_time(uuid: Uuid) -> Option<WallTime> {
    let is_v7 =
        uuid.get_variant() == Variant::RFC4122 && uuid.get_version() == Some(Version::SortRand);
    is_v7.then(|| time_of(uuid.as_u128()))
}

/// The millisecond of a ULID or a UUIDv7. Both have it in their first 48 bits.
pub fn time_of(bits: u128) -> WallTime {
    WallTime { unix_micros: (bits >> 80) as i64 * 1000 }
}

/// Any 128 bits as a ULID, in ASCII capitals.
#[inline]
pub fn ulid_text(bits: u128) -> [u8; ULID_LENGTH] {
    let mut text = [0; ULID_LENGTH];
    Ulid(bits).array_to_str(&mut text);
    text
}

/// A text that is not a ULID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UlidError {
    /// Its start, for the message.
    pub text: Excerpt,
    /// What is wrong with it.
    pub kind: UlidErrorKind,
}

/// Why a text is not a ULID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UlidErrorKind {
    /// A character is not in Crockford's alphabet.
    Foreign,
    /// It has this many characters, where 26 belong.
    Length(usize),
    /// It needs more than 128 bits, because its first digit is above 7.
    Overflow,
}

/// Reads UTF-8. Letter case, and what cannot be seen around the text, do not matter.
pub fn read_ulid(text: &[u8]) -> Result<u128, UlidError> {
    let error = |kind| UlidError { text: Excerpt::of(text), kind };
    let text = pasted::as_ascii(text);
    let digits = str::from_utf8(text.trim_ascii()).ok().filter(|digits| digits.is_ascii());
    let digits = digits.ok_or_else(|| error(UlidErrorKind::Foreign))?;
    match Ulid::from_string(digits) {
        // The crate `ulid` silently drops the two bits that do not fit into 128.
        Ok(_) if digits > "8" => Err(error(UlidErrorKind::Overflow)),
        Ok(ulid) => Ok(ulid.0),
        Err(_) if digits.len() != ULID_LENGTH => Err(error(UlidErrorKind::Length(digits.len()))),
        Err(_) => Err(error(UlidErrorKind::Foreign)),
    }
}

use proptest::prelude::*;
use snowflake_core::Id;
use snowflake_core::digits::{Base, TextErrorKind, to_base32, to_base62};

use crate::strategies::seeded;

fn id() -> impl Strategy<Value = Id> {
    (0..=i64::MAX, 0..63_u32)
        .prop_map(|(value, shift): (i64, u32)| Id::new(value >> shift).unwrap())
}

#[test]
fn known_values() {
    let id = |value| Id::new(value).unwrap();
    assert_eq!(&to_base32(id(38_352_658_567_418_872)), b"01221H8Q1MMZR");
    assert_eq!(&to_base32(id(i64::MAX)), b"7ZZZZZZZZZZZZ");
    assert_eq!(&to_base62(id(61)), b"0000000000z");
    assert_eq!(&to_base62(id(i64::MAX)), b"AzL8n0Y58m7");
    assert_eq!(Base::ThirtyTwo.read(b" oI22-lh8q-1mmzr\n"), Ok(id(38_352_658_567_418_872)));
}

#[test]
fn each_kind_is_named() {
    for (base, text, kind) in [
        (Base::ThirtyTwo, "8000000000000", TextErrorKind::Overflow),
        (Base::ThirtyTwo, "0U", TextErrorKind::Foreign(b'U')),
        (Base::ThirtyTwo, " - ", TextErrorKind::Empty),
        (Base::SixtyTwo, "AzL8n0Y58m8", TextErrorKind::Overflow),
        (Base::SixtyTwo, "-1", TextErrorKind::Foreign(b'-')),
        (Base::SixtyTwo, "zzzzzzzzzzzz z", TextErrorKind::Foreign(b' ')),
        (Base::Ten, "9223372036854775808", TextErrorKind::Overflow),
        (Base::Ten, "1A", TextErrorKind::Foreign(b'A')),
    ] {
        assert_eq!(base.read(text.as_bytes()).map_err(|error| error.kind), Err(kind), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn text_round_trips_and_sorts_like_the_id(a in id(), b in id()) {
        prop_assert_eq!(Base::SixtyTwo.read(&to_base62(a)), Ok(a));
        prop_assert_eq!(Base::ThirtyTwo.read(&to_base32(a)), Ok(a));
        prop_assert_eq!(Base::ThirtyTwo.read(&to_base32(a).to_ascii_lowercase()), Ok(a));
        prop_assert_eq!([to_base62(a).cmp(&to_base62(b)), to_base32(a).cmp(&to_base32(b))], [a.cmp(&b); 2]);
    }

    #[test]
    fn any_text_is_read_exactly_or_refused_briefly(text in "[0-9A-Za-z -]{0,14}|(?s).{0,200}") {
        let significant = |text: &str| text.trim_ascii().trim_start_matches('0').to_owned();
        for base in [Base::SixtyTwo, Base::ThirtyTwo] {
            match base.read(text.as_bytes()) {
                Ok(id) if base == Base::SixtyTwo => {
                    prop_assert_eq!(significant(str::from_utf8(&to_base62(id)).unwrap()), significant(&text));
                }
                Ok(id) => {
                    let meant = text.to_uppercase().replace(['-', ' '], "").replace('O', "0").replace(['I', 'L'], "1");
                    prop_assert_eq!(significant(str::from_utf8(&to_base32(id)).unwrap()), significant(&meant));
                }
                Err(error) => prop_assert!(error.text.to_string().len() <= 65),
            }
        }
    }
}

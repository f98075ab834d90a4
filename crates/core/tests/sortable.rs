use proptest::prelude::*;
use snowflake_core::sortable::{Stamps, read_ulid, time_of, ulid_text, uuid_floor, uuid_time};
use snowflake_core::time::WallTime;

use crate::strategies::seeded;

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn keys_rise_whatever_the_clock_and_the_random_bits(
        calls in prop::collection::vec((prop_oneof![Just(0), -2000..2000_i64], any::<u64>()), 2..200)
    ) {
        let (stamps, mut now) = (Stamps::new(), WallTime { unix_micros: 1_700_000_000_000_000 });
        let (mut latest, mut last) = (None, None);
        for (step, random) in calls {
            now.unix_micros += step;
            latest = latest.max(Some(now.unix_micros / 1000));
            let stamp = stamps.next(now);
            let (uuid, ulid) = (stamp.uuid(random), stamp.ulid(random));
            prop_assert!(last.replace((uuid, ulid)).is_none_or(|last| last.0 < uuid && last.1 < ulid));

            let time = uuid_time(uuid).unwrap();
            prop_assert_eq!(time, time_of(read_ulid(&ulid).unwrap()));
            prop_assert!((0..=1).contains(&(time.unix_micros / 1000 - latest.unwrap())));
            prop_assert!(uuid_floor(time) <= uuid && uuid_time(uuid_floor(time)) == Some(time));
            prop_assert_eq!((uuid.as_u128() ^ stamp.uuid(!random).as_u128()).count_ones(), 58);
        }
    }

    #[test]
    fn ulids_round_trip(bits: u128) {
        prop_assert_eq!(read_ulid(&ulid_text(bits).to_ascii_lowercase()), Ok(bits));
    }

    #[test]
    fn any_text_is_read_exactly_or_refused(text in " ?[0-9A-Za-z][0-9a-hj-kA-I]{25} ?|(?s).{0,30}") {
        if let Ok(bits) = read_ulid(text.as_bytes()) {
            prop_assert_eq!(&ulid_text(bits)[..], text.trim().to_uppercase().into_bytes());
        }
    }
}

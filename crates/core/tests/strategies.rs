//! Inputs that several properties share.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use snowflake_core::layout::Layout;

pub fn seeded() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(20_200_101);
    }
    config
}

pub fn layout(text: &str) -> Layout {
    Layout::parse(text).unwrap_or_else(|error| panic!("{text}: {error:?}"))
}

/// Any valid layout: fields in any order and of any width, zero included.
pub fn layout_text() -> impl Strategy<Value = String> {
    let names = Just(["region", "machine", "sequence"]).prop_shuffle();
    let epoch = -4_000_000_000_000_i64..4_000_000_000_000;
    (2_u32..=64, names, [0_u32..=31, 0..=31, 0..=31], 1..=1000, epoch).prop_map(
        |(time, names, widths, tick, epoch)| {
            let mut free = 64 - time;
            let mut text = format!("time:{time}");
            for (name, width) in names.into_iter().zip(widths) {
                let width = width.min(free);
                free -= width;
                text += &format!(" {name}:{width}");
            }
            format!("{text} tick={tick}ms epoch={epoch}")
        },
    )
}

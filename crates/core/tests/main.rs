//! Known values and seeded properties. `PROPTEST_RNG_SEED` and `PROPTEST_CASES` widen the search.

mod backfill;
mod bounds;
mod clock_rule;
mod digits;
mod horizon_file;
mod layouts;
mod scramble;
mod settings;
mod simulation;
mod sortable;
mod strategies;

//! The PostgreSQL side of `snowflake_id`. `snowflake_core` makes the decisions and
//! `snowflake_runtime` runs the threads. This crate gives them shared memory and sequences, and
//! turns their answers into SQL results and errors.
//!
//! The modules are layers, listed from the bottom. Each uses only those that come before it, and
//! `tests/layers.rs` holds them to that.

mod pg;

mod error;

mod random;

mod settings;

mod state;

mod log;

mod horizon;

mod keys;

mod lastval;

mod generator;

mod worker;

mod hooks;

mod sql;

#[cfg(feature = "pg_test")]
#[path = "../pgrx-tests/mod.rs"]
mod pgrx_tests;

use pgrx::prelude::*;

pgrx::pg_module_magic!(name, version);

#[pg_guard]
pub extern "C-unwind" fn _PG_init() {
    let is_preloading = pg::process::is_preloading();
    settings::init(is_preloading);
    if is_preloading {
        hooks::init();
        worker::init();
    }
}

//! The PostgreSQL side of `snowflake_id`. The decisions are made in `snowflake_core`; this crate
//! gives it clocks, shared memory and storage, and turns its answers into SQL results and errors.

mod address;
mod backends;
mod clock;
mod cluster;
mod durable;
mod encoding;
mod error;
mod generator;
mod horizon;
mod internal;
mod keys;
mod local;
mod log;
mod random;
mod recovery;
mod sequence;
mod settings;
mod shmem;
mod sql;
mod utility;
mod wait;
mod worker;

#[cfg(feature = "pg_test")]
#[path = "../pgrx-tests/mod.rs"]
mod pgrx_tests;

use pgrx::prelude::*;

pgrx::pg_module_magic!(name, version);

#[pg_guard]
pub extern "C-unwind" fn _PG_init() {
    // SAFETY: a flag that only this process's one thread writes.
    let preloading = unsafe { pg_sys::process_shared_preload_libraries_in_progress };
    settings::init(preloading);
    if preloading {
        shmem::init();
        horizon::restore::init();
        utility::init();
        worker::init();
    }
}

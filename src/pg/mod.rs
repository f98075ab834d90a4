//! Safe wrappers around PostgreSQL. They know nothing of IDs.

pub mod catalog;
pub mod encoding;
pub mod guc;
pub mod last_value;
pub mod local;
pub mod lock;
pub mod memory;
pub mod process;
pub mod recovery;
pub mod rights;
pub mod script;
pub mod sequence;
pub mod shmem;
pub mod statement;
pub mod wait;

//! The two places that keep horizons: a file in the data directory, and each database's sequences.

pub mod database;
pub mod file;
pub mod restore;
pub mod sequences;

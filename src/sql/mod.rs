//! The SQL functions. The install script in `sql/` declares them, and a test holds the two together.

mod admin;
mod backfill;
mod between;
mod bounds;
mod call_site;
mod cluster;
mod decode;
mod generate;
mod scramble;
mod segment;
mod status;
mod text;
mod types;
mod uuid;
mod window;

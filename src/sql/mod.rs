//! The SQL functions. The install script in `sql/` declares them, and a test holds the two together.

mod admin;
mod call_site;
mod decode;
mod generate;
mod status;
mod types;
mod uuid;

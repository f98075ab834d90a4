//! Runs SQL of our own as another role.

use pgrx::pg_sys::{self, GucAction, GucContext, GucSource, Oid};
use pgrx::spi::Spi;

use super::rights;

/// Runs a statement as PostgreSQL runs maintenance: under a safe search path, and so that any code of
/// that role can neither take the caller's rights nor leave a setting behind. What the statement makes
/// belongs to no extension, even within an extension's script.
pub fn run_as(role: Oid, statement: &str) {
    // SAFETY: these are this process's own variables. After an error the abort ends the settings' level,
    // and the extension's script, if there is one, is over.
    unsafe {
        let was_in_script = (&raw mut pg_sys::creating_extension).replace(false);
        let level = pg_sys::NewGUCNestLevel();
        pg_sys::set_config_option(
            c"search_path".as_ptr(),
            c"pg_catalog, pg_temp".as_ptr(),
            GucContext::PGC_USERSET,
            GucSource::PGC_S_SESSION,
            GucAction::GUC_ACTION_SAVE,
            true,
            0,
            false,
        );
        let outcome = rights::as_role(role, || Spi::run(statement));
        outcome.expect("SPI takes a utility statement, and raises its errors itself");
        pg_sys::AtEOXact_GUC(false, level);
        pg_sys::creating_extension = was_in_script;
    }
}

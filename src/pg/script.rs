//! Runs SQL of our own as another role.

use std::ffi::CStr;
use std::ptr::{NonNull, null, null_mut};

use pgrx::pg_sys::{self, GucAction, GucContext, GucSource, Oid};
use pgrx::spi::Spi;

use super::rights;

/// Runs a statement. What it makes belongs to no extension, even within an extension's script.
pub fn run_as(role: Oid, statement: &str) {
    // SAFETY: a variable of this process. After an error the extension's script, if there is one, is over.
    let was_in_script = unsafe { (&raw mut pg_sys::creating_extension).replace(false) };
    let outcome = under_safe_settings(|| rights::as_role(role, || Spi::run(statement)));
    outcome.expect("SPI takes a utility statement, and raises its errors itself");
    // SAFETY: as above.
    unsafe { pg_sys::creating_extension = was_in_script };
}

/// The one text that a query gives, in the database's encoding. Its names are looked up as the caller,
/// since `role` may have no right on their schemas.
pub fn read_as(role: Option<Oid>, query: &CStr) -> Option<Vec<u8>> {
    // SAFETY: the plan and the result live until SPI is finished, and the text is copied before that.
    // Only a query that has given a row has a first value.
    under_safe_settings(|| unsafe {
        pg_sys::SPI_connect();
        let plan = pg_sys::SPI_prepare(query.as_ptr(), 0, null_mut());
        let execute = || pg_sys::SPI_execute_plan(plan, null_mut(), null(), false, 1);
        let status = role.map_or_else(execute, |role| rights::as_role(role, execute));
        let has_row = status == pg_sys::SPI_OK_SELECT as i32 && pg_sys::SPI_processed > 0;
        let rows = pg_sys::SPI_tuptable.as_ref().filter(|_| has_row);
        let text =
            rows.and_then(|rows| NonNull::new(pg_sys::SPI_getvalue(*rows.vals, rows.tupdesc, 1)));
        let text = text.map(|text| CStr::from_ptr(text.as_ptr()).to_bytes().to_vec());
        pg_sys::SPI_finish();
        text
    })
}

/// As PostgreSQL runs maintenance: under a safe search path, and so that no code leaves a setting behind.
fn under_safe_settings<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: after an error the abort ends the settings' level.
    unsafe {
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
        let result = work();
        pg_sys::AtEOXact_GUC(false, level);
        result
    }
}

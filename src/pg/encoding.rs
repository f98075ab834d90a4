//! Text that must mean the same in databases of any encoding.

use std::ffi::CStr;

use pgrx::pg_sys;

/// Converts from the database's encoding. A converted text lasts as long as the memory context.
pub fn to_utf8(text: &[u8]) -> &[u8] {
    let start = text.as_ptr().cast();
    // SAFETY: the conversion returns its input if there is nothing to do, and else a C string.
    unsafe {
        let converted =
            pg_sys::pg_server_to_any(start, text.len() as _, pg_sys::pg_enc::PG_UTF8 as _);
        if converted.cast_const() == start { text } else { CStr::from_ptr(converted).to_bytes() }
    }
}

/// As [`to_utf8`], for text that is only to be parsed. A database in `SQL_ASCII` may hold any bytes, which
/// are left for the parser to refuse.
#[inline]
pub fn for_parsing(text: &[u8]) -> &[u8] {
    // SAFETY: fixed when the backend connected.
    let has_no_encoding =
        || unsafe { pg_sys::GetDatabaseEncoding() } == pg_sys::pg_enc::PG_SQL_ASCII as i32;
    if text.is_ascii() || has_no_encoding() { text } else { to_utf8(text) }
}

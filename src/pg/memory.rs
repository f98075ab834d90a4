//! Small results in the current memory context.

use std::ffi::{c_int, c_void};

use pgrx::pg_sys;

/// Copies bytes to where a function's result belongs. pgrx's own `palloc` sets up a handler for errors
/// on each call, which is a third of a UUID's cost.
#[inline(always)]
pub fn result<const SIZE: usize>(bytes: [u8; SIZE]) -> pg_sys::Datum {
    unsafe extern "C" {
        fn palloc_extended(size: usize, flags: c_int) -> *mut c_void;
    }
    const { assert!(SIZE <= 1024) };
    // SAFETY: with this flag and a valid size, PostgreSQL returns null and raises no error, so nothing
    // jumps over Rust's frames. The guarded call then raises the error. Either gives `SIZE` bytes.
    unsafe {
        let mut memory = palloc_extended(SIZE, pg_sys::MCXT_ALLOC_NO_OOM as c_int);
        if memory.is_null() {
            memory = pg_sys::palloc(SIZE);
        }
        memory.cast::<[u8; SIZE]>().write(bytes);
        memory.into()
    }
}

/// A new `text` or `bytea`, which are stored alike.
#[inline]
pub fn text(bytes: &[u8]) -> pg_sys::Datum {
    // SAFETY: exactly the slice's bytes are copied.
    unsafe { pg_sys::cstring_to_text_with_len(bytes.as_ptr().cast(), bytes.len() as _) }.into()
}

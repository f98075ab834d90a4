//! The settings. All are defined as text and parsed by the core, because PostgreSQL would answer a
//! bad value of a typed setting with a warning and the default: here, with another node's number.

use std::ffi::{CStr, CString, c_char};
use std::time::Duration;

use pgrx::prelude::*;
use snowflake_core::excerpt::Excerpt;
use snowflake_core::id::NodeNumber;
use snowflake_core::layout::Layout;
use snowflake_core::settings::{Config, Setting, SettingError, is_misspelt};
use snowflake_core::time::parse_duration;

/// The prefix is deliberately not reserved. That would discard misspelt names with a warning,
/// where `misspelt_name` must find them. `utility` refuses them in SQL instead.
pub fn init(preloading: bool) {
    for setting in Setting::ALL {
        // Outside preloading, to define a restart-only setting is fatal.
        let context = if setting == Setting::Layout && preloading {
            pg_sys::GucContext::PGC_POSTMASTER
        } else {
            pg_sys::GucContext::PGC_SIGHUP
        };
        // SAFETY: PostgreSQL keeps these pointers, and all of them live as long as the process.
        unsafe {
            pg_sys::DefineCustomStringVariable(
                c_string(setting.name()).into_raw(),
                description(setting).as_ptr(),
                std::ptr::null(),
                Box::into_raw(Box::new(std::ptr::null_mut::<c_char>())),
                c_string(setting.default_text()).into_raw(),
                context,
                0,
                None,
                None,
                None,
            );
        }
    }
}

fn description(setting: Setting) -> &'static CStr {
    match setting {
        Setting::Machine => c"Sets this server's machine number.",
        Setting::Region => c"Sets this server's region number.",
        Setting::SpareMachine => {
            c"Sets the machine number to take when the clock is too far behind."
        }
        Setting::Layout => c"Sets the fields and the epoch of IDs.",
        Setting::MaxClockWait => c"Sets the longest wait for a clock that is behind.",
        Setting::MaxClockLead => c"Sets how far IDs may run ahead of the clock instead of waiting.",
        Setting::SequenceStart => c"Sets where each tick's sequence starts: zero or random.",
    }
}

pub fn config() -> Result<Config, SettingError> {
    match misspelt_name() {
        Some(name) => Err(SettingError::Unknown(name)),
        None => Config::parse(text_of),
    }
}

pub fn layout() -> Result<Layout, SettingError> {
    Layout::parse(text_of(Setting::Layout)).map_err(SettingError::Layout)
}

pub fn own_numbers() -> [Option<NodeNumber>; 2] {
    snowflake_core::settings::own_numbers(text_of)
}

/// Zero if the setting is wrong, since no ID is issued then.
pub fn max_clock_lead() -> Duration {
    parse_duration(&text_of(Setting::MaxClockLead)).unwrap_or_default()
}

fn text_of(setting: Setting) -> String {
    let name = c_string(setting.name());
    // SAFETY: `init` defined the setting with a default, so it has a value, which is copied at once.
    let text = unsafe { CStr::from_ptr(pg_sys::GetConfigOption(name.as_ptr(), false, false)) };
    text.to_string_lossy().into_owned()
}

fn c_string(text: &'static str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// PostgreSQL keeps a dotted name that nobody has defined as a placeholder. One that has since
/// left the configuration stays in the list, with the default as its source.
fn misspelt_name() -> Option<Excerpt> {
    // SAFETY: the array holds `count` live settings, and nothing changes it meanwhile. From
    // PostgreSQL 16 on it is a copy, which the caller frees.
    unsafe {
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        let (all, count) = (pg_sys::get_guc_variables(), pg_sys::GetNumConfigOptions());
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        let (all, count) = {
            let mut count = 0;
            (pg_sys::get_guc_variables(&mut count), count)
        };
        let name = std::slice::from_raw_parts(all, count as usize)
            .iter()
            .map(|setting| &**setting)
            .filter(|setting| setting.flags & pg_sys::GUC_CUSTOM_PLACEHOLDER as i32 != 0)
            .filter(|setting| setting.source != pg_sys::GucSource::PGC_S_DEFAULT)
            .map(|setting| CStr::from_ptr(setting.name).to_string_lossy())
            .find(|name| is_misspelt(name))
            .map(|name| Excerpt::of(name.as_bytes()));
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        pg_sys::pfree(all.cast());
        name
    }
}

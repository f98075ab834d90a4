//! Why a text is not a layout.

use snowflake_core::layout::{LayoutError, MAX_FIELD_BITS, MAX_TEXT_BYTES, PRESETS};

use super::{Code, Message};

/// A text is not a layout.
pub fn layout(error: &LayoutError) -> Message {
    let detail = match error {
        LayoutError::Empty => "The layout is empty.".into(),
        LayoutError::TooLong { bytes } => {
            format!("The layout has {bytes} bytes, and the limit is {MAX_TEXT_BYTES}.")
        }
        LayoutError::NotAscii(rest) => {
            format!("A character outside ASCII begins {rest}.")
        }
        LayoutError::UnknownWord(word) => format!("{word} is not a preset, a field or an option."),
        LayoutError::Repeated(key) => format!("{key} is given twice."),
        LayoutError::FieldsAfterPreset => "Only epoch and tick may follow a preset.".into(),
        LayoutError::TimeNotFirst => "The first field must be time.".into(),
        LayoutError::BadWidth(text) => format!("{text} is not a number of bits."),
        LayoutError::NoTimeBits => "The time field needs at least one bit besides the sign.".into(),
        LayoutError::FieldTooWide(field) => {
            format!("The {} field is wider than {MAX_FIELD_BITS} bits.", field.name())
        }
        LayoutError::TooManyBits { bits } => {
            format!("The widths add up to {bits} bits, and the limit is 64.")
        }
        LayoutError::BadEpoch(text) => format!("{text} is not an epoch."),
        LayoutError::AmbiguousEpoch(text) => {
            format!("The epoch {text} could be a date or Unix milliseconds.")
        }
        LayoutError::EpochOutOfRange => "The epoch must lie in the years 1 to 9999.".into(),
        LayoutError::BadTick => "The tick must be whole milliseconds, from 1ms to 1s.".into(),
    };
    let hint = match error {
        LayoutError::BadEpoch(_) | LayoutError::AmbiguousEpoch(_) | LayoutError::EpochOutOfRange => {
            "Write a date (2026-06-01), an instant to the millisecond (2026-06-01T12:00:00+02:00), or Unix milliseconds.".into()
        }
        _ => format!(
            "Write fields from high to low, as in \"time:41 machine:10 sequence:12 epoch=2026-06-01\", or begin with a preset: {}.",
            PRESETS.map(|(name, _)| name).join(", ")
        ),
    };
    Message::new(Code::BadArgument, "invalid layout", detail, hint)
}

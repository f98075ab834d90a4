//! Why a setting is rejected.

use pgrx::PgSqlErrorCode;
use snowflake_core::settings::{MAX_DURATION, Setting, SettingError};
use snowflake_core::time::Roughly;

use super::{Message, layout};

pub fn describe(code: PgSqlErrorCode, error: &SettingError) -> Message {
    let invalid = |setting: Setting| format!("invalid value for \"{}\"", setting.name());
    let (text, detail, hint) = match error {
        SettingError::NoMachine => (
            "\"snowflake_id.machine\" is not set".into(),
            "Each server needs a machine number of its own, and none is ever guessed.".into(),
            "Set it to a number that no other server of this region uses, and reload the configuration.".into(),
        ),
        SettingError::Malformed(setting, text) => (
            invalid(*setting),
            format!("The value is {text}."),
            format!("Set it to {}, and reload the configuration.", expected(*setting)),
        ),
        SettingError::DoesNotFit { setting, value, max } => (
            invalid(*setting),
            format!("The value is {value}, and the layout has room for 0 to {max}."),
            "Choose a number in that range and reload the configuration, or widen the field in \"snowflake_id.layout\".".into(),
        ),
        SettingError::SpareIsMachine => (
            invalid(Setting::SpareMachine),
            "It equals \"snowflake_id.machine\".".into(),
            "Choose a second number that no other server uses, or none, and reload the configuration.".into(),
        ),
        SettingError::Layout(error) => {
            let (detail, hint) = layout::explain(error);
            (invalid(Setting::Layout), detail, hint + " A new layout takes effect at a restart.")
        }
        SettingError::Unknown(name) => (
            format!("unrecognized setting {name}"),
            format!("The settings are {}.", Setting::ALL.map(Setting::name).join(", ")),
            "Correct or remove it, and reload the configuration.".into(),
        ),
    };
    Message { code, text, detail, hint }
}

fn expected(setting: Setting) -> String {
    match setting {
        Setting::Machine | Setting::Region | Setting::SpareMachine => {
            "a whole number from 0 up".into()
        }
        Setting::MaxClockWait | Setting::MaxClockLead => {
            format!("a duration such as 500ms, 5s or 1min, of at most {}", Roughly(MAX_DURATION))
        }
        Setting::SequenceStart => "zero or random".into(),
        Setting::Layout => "a layout".into(),
    }
}

//! From the text of the settings to a configuration, or to the reason why there is none.

use std::time::Duration;

use crate::excerpt::Excerpt;
use crate::id::NodeNumber;
use crate::layout::{Field, Layout, LayoutError};
use crate::rule::{Policy, Rule, SequenceStart};
use crate::time::parse_duration;

pub const PREFIX: &str = "snowflake_id";
pub const MAX_DURATION: Duration = Duration::from_secs(3650 * 86_400);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Machine,
    Region,
    SpareMachine,
    Layout,
    MaxClockWait,
    MaxClockLead,
    SequenceStart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingError {
    NoMachine,
    Malformed(Setting, Excerpt),
    DoesNotFit { setting: Setting, value: u64, max: u32 },
    SpareIsMachine,
    Layout(LayoutError),
    Unknown(Excerpt),
}

impl Setting {
    pub const ALL: [Self; 7] = [
        Self::Machine,
        Self::Region,
        Self::SpareMachine,
        Self::Layout,
        Self::MaxClockWait,
        Self::MaxClockLead,
        Self::SequenceStart,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Machine => "snowflake_id.machine",
            Self::Region => "snowflake_id.region",
            Self::SpareMachine => "snowflake_id.spare_machine",
            Self::Layout => "snowflake_id.layout",
            Self::MaxClockWait => "snowflake_id.max_clock_wait",
            Self::MaxClockLead => "snowflake_id.max_clock_lead",
            Self::SequenceStart => "snowflake_id.sequence_start",
        }
    }

    pub fn default_text(self) -> &'static str {
        match self {
            Self::Machine | Self::SpareMachine => "",
            Self::Region | Self::MaxClockLead => "0",
            Self::Layout => "default",
            Self::MaxClockWait => "5s",
            Self::SequenceStart => "zero",
        }
    }

    /// Checks what can be known of a value without the other settings.
    pub fn check(self, text: &str) -> Result<(), SettingError> {
        match self {
            Self::Machine | Self::SpareMachine if text.trim().is_empty() => Ok(()),
            Self::Machine | Self::SpareMachine | Self::Region => self.number(text).map(drop),
            Self::Layout => Layout::parse(text).map(drop).map_err(SettingError::Layout),
            Self::MaxClockWait | Self::MaxClockLead => self.duration(text).map(drop),
            Self::SequenceStart => sequence_start(text).map(drop),
        }
    }

    fn malformed(self, text: &str) -> SettingError {
        SettingError::Malformed(self, Excerpt::of(text))
    }

    /// Always decimal: PostgreSQL's own integer settings would read `010` as eight.
    fn number(self, text: &str) -> Result<u64, SettingError> {
        text.trim().parse().map_err(|_| self.malformed(text))
    }

    fn field(self, text: &str, max: u32) -> Result<u32, SettingError> {
        let value = self.number(text)?;
        let fitting = u32::try_from(value).ok().filter(|value| *value <= max);
        fitting.ok_or(SettingError::DoesNotFit { setting: self, value, max })
    }

    fn duration(self, text: &str) -> Result<Duration, SettingError> {
        parse_duration(text).filter(|time| *time <= MAX_DURATION).ok_or(self.malformed(text))
    }
}

fn sequence_start(text: &str) -> Result<SequenceStart, SettingError> {
    match text.trim().to_ascii_lowercase().as_str() {
        "zero" => Ok(SequenceStart::Zero),
        "random" => Ok(SequenceStart::Random),
        _ => Err(Setting::SequenceStart.malformed(text)),
    }
}

/// Whether a name was meant for this extension but is none of its settings: it has our prefix, or
/// it is one of our settings under a prefix that resembles ours.
pub fn is_misspelt(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let Some((prefix, rest)) = name.split_once('.') else { return false };
    let is_ours = Setting::ALL.iter().any(|known| known.name() == format!("{PREFIX}.{rest}"));
    if prefix == PREFIX { !is_ours } else { is_ours && prefix.starts_with("snowfl") }
}

/// The configured node number and its spare, even if other settings are wrong.
pub fn own_numbers(text_of: impl Fn(Setting) -> String) -> [Option<NodeNumber>; 2] {
    let number = |setting: Setting| setting.field(&text_of(setting), u32::MAX).ok();
    [Setting::Machine, Setting::SpareMachine].map(|setting| {
        Some(NodeNumber { region: number(Setting::Region)?, machine: number(setting)? })
    })
}

/// Settings that agree with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub rule: Rule,
    pub node: NodeNumber,
    pub spare: Option<NodeNumber>,
}

impl Config {
    pub fn parse(text_of: impl Fn(Setting) -> String) -> Result<Self, SettingError> {
        let layout = Layout::parse(text_of(Setting::Layout)).map_err(SettingError::Layout)?;
        let region = Setting::Region.field(&text_of(Setting::Region), layout.max(Field::Region))?;
        let node = |setting: Setting| match text_of(setting).trim() {
            "" => Ok(None),
            text => setting
                .field(text, layout.max(Field::Machine))
                .map(|machine| Some(NodeNumber { region, machine })),
        };
        let (node, spare) = (node(Setting::Machine)?, node(Setting::SpareMachine)?);
        let node = node.ok_or(SettingError::NoMachine)?;
        if spare == Some(node) {
            return Err(SettingError::SpareIsMachine);
        }
        let duration = |setting: Setting| setting.duration(&text_of(setting));
        let policy = Policy {
            max_wait: duration(Setting::MaxClockWait)?,
            max_lead: duration(Setting::MaxClockLead)?,
            sequence_start: sequence_start(&text_of(Setting::SequenceStart))?,
        };
        Ok(Self { rule: Rule { layout, policy }, node, spare })
    }
}

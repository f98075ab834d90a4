//! From the text of the settings to a configuration, or to the reason why there is none.

use std::time::Duration;

use crate::cluster::address::{Address, AddressError};
use crate::cluster::keys::Cluster;
use crate::cluster::lease::Terms;
use crate::excerpt::Excerpt;
use crate::id::NodeNumber;
use crate::layout::{Field, Layout, LayoutError};
use crate::rule::{Policy, Rule, SequenceStart};
use crate::time::parse_duration;

pub const PREFIX: &str = "snowflake_id";
pub const MAX_DURATION: Duration = Duration::from_secs(3650 * 86_400);
pub const MIN_LEASE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Machine,
    Region,
    SpareMachine,
    Layout,
    MaxClockWait,
    MaxClockLead,
    SequenceStart,
    Coordinator,
    Cluster,
    LeaseDuration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingError {
    NoMachine,
    Malformed(Setting, Excerpt),
    DoesNotFit { setting: Setting, value: u64, max: u32 },
    SpareIsMachine,
    SpareWithCoordinator,
    Address(AddressError),
    Layout(LayoutError),
    Unknown(Excerpt),
}

impl Setting {
    pub const ALL: [Self; 10] = [
        Self::Machine,
        Self::Region,
        Self::SpareMachine,
        Self::Layout,
        Self::MaxClockWait,
        Self::MaxClockLead,
        Self::SequenceStart,
        Self::Coordinator,
        Self::Cluster,
        Self::LeaseDuration,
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
            Self::Coordinator => "snowflake_id.coordinator",
            Self::Cluster => "snowflake_id.cluster",
            Self::LeaseDuration => "snowflake_id.lease_duration",
        }
    }

    pub fn default_text(self) -> &'static str {
        match self {
            Self::Machine | Self::SpareMachine | Self::Coordinator => "",
            Self::Region | Self::MaxClockLead => "0",
            Self::Layout | Self::Cluster => "default",
            Self::LeaseDuration => "24h",
            Self::MaxClockWait => "5s",
            Self::SequenceStart => "zero",
        }
    }

    pub fn needs_restart(self) -> bool {
        matches!(self, Self::Layout | Self::Coordinator | Self::Cluster)
    }

    /// Checks what can be known of a value without the other settings.
    pub fn check(self, text: &str) -> Result<(), SettingError> {
        match self {
            Self::Machine | Self::SpareMachine if text.trim().is_empty() => Ok(()),
            Self::Machine | Self::SpareMachine | Self::Region => self.number(text).map(drop),
            Self::Layout => Layout::parse(text).map(drop).map_err(SettingError::Layout),
            Self::MaxClockWait | Self::MaxClockLead | Self::LeaseDuration => {
                self.duration(text).map(drop)
            }
            Self::Coordinator => coordinator(text).map(drop),
            Self::Cluster => cluster(text).map(drop),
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
        let least = if self == Self::LeaseDuration { MIN_LEASE } else { Duration::ZERO };
        let allowed = parse_duration(text).filter(|time| (least..=MAX_DURATION).contains(time));
        allowed.ok_or(self.malformed(text))
    }
}

pub fn is_no_coordinator(text: &str) -> bool {
    text.trim().is_empty() || text.trim().eq_ignore_ascii_case("none")
}

pub fn coordinator(text: &str) -> Result<Option<Address>, SettingError> {
    (!is_no_coordinator(text))
        .then(|| Address::parse(text))
        .transpose()
        .map_err(SettingError::Address)
}

fn cluster(text: &str) -> Result<Cluster, SettingError> {
    Cluster::parse(text).ok_or(Setting::Cluster.malformed(text))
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
    pub numbering: Numbering,
}

/// Where the node number comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    Fixed { node: NodeNumber, spare: Option<NodeNumber> },
    Leased(Terms),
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
        let duration = |setting: Setting| setting.duration(&text_of(setting));
        let policy = Policy {
            max_wait: duration(Setting::MaxClockWait)?,
            max_lead: duration(Setting::MaxClockLead)?,
            sequence_start: sequence_start(&text_of(Setting::SequenceStart))?,
        };
        let terms = Terms {
            cluster: cluster(&text_of(Setting::Cluster))?,
            layout,
            region,
            machine: node.map(|node| node.machine),
            duration: duration(Setting::LeaseDuration)?,
            lead: policy.max_lead,
        };
        let numbering = match (coordinator(&text_of(Setting::Coordinator))?, node) {
            (Some(_), _) if spare.is_some() => return Err(SettingError::SpareWithCoordinator),
            (Some(_), _) => Numbering::Leased(terms),
            (None, None) => return Err(SettingError::NoMachine),
            (None, Some(_)) if spare == node => return Err(SettingError::SpareIsMachine),
            (None, Some(node)) => Numbering::Fixed { node, spare },
        };
        Ok(Self { rule: Rule { layout, policy }, numbering })
    }
}

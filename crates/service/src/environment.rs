//! Refuses a variable that looks like one of ours and is not. Its default would apply in silence, and
//! a default region or cluster can repeat another service's IDs.

use std::collections::BTreeSet;
use std::env;

use clap::CommandFactory;
use snowflake_core::{Excerpt, pasted};
use snowflake_generator::Code;

use crate::flags;
use crate::problem::Problem;

const PREFIX: &str = "SNOWFLAKE_ID_";
pub const LOG: &str = "SNOWFLAKE_ID_LOG";

pub fn check() -> Result<(), Problem> {
    let mut known = BTreeSet::from([LOG.to_owned()]);
    add_variables(&flags::Command::command(), &mut known);
    for (name, value) in env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let meant = pasted::trim(&name).to_ascii_uppercase().replace('-', "_");
        let is_strange = |rest| !known.contains(&*name) && !is_from_kubernetes(rest, &value);
        if meant.strip_prefix(PREFIX).is_some_and(is_strange) {
            // The value stays out of the message, since it may hold a password.
            let known: Vec<_> = known.iter().map(|name| &name[PREFIX.len()..]).collect();
            return Err(Problem::new(
                Code::BadArgument,
                format!("unknown environment variable {}", Excerpt::of(&*name)),
                format!("After {PREFIX} the names are {}.", known.join(", ")),
                "Correct the name, or remove the variable.",
            ));
        }
    }
    check_log_level(&env::var(LOG).unwrap_or_default())
}

/// The logger takes any other word for a module's name, and then shows nothing, not even errors.
fn check_log_level(filter: &str) -> Result<(), Problem> {
    let is_understood = |part: &str| {
        part.is_empty() || part.contains('=') || part.parse::<log::LevelFilter>().is_ok()
    };
    match filter.split(',').map(str::trim).all(is_understood) {
        true => Ok(()),
        false => Err(Problem::new(
            Code::BadArgument,
            format!("invalid value for {LOG}"),
            format!("It is {}.", Excerpt::of(filter)),
            "Give off, error, warn, info, debug or trace.",
        )),
    }
}

fn add_variables(command: &clap::Command, known: &mut BTreeSet<String>) {
    let variables = command.get_arguments().filter_map(clap::Arg::get_env);
    known.extend(variables.map(|name| name.to_string_lossy().into()));
    command.get_subcommands().for_each(|below| add_variables(below, known));
}

/// Kubernetes tells each pod of every service, such as `snowflake-id` or `snowflake-id-canary`.
fn is_from_kubernetes(rest: &str, value: &str) -> bool {
    let words: Vec<_> = rest.split('_').collect();
    let is_protocol =
        |word: &str| matches!(word.to_ascii_lowercase().as_str(), "tcp" | "udp" | "sctp");
    let is_link = value.split_once("://").is_some_and(|(scheme, _)| is_protocol(scheme));
    rest == "PORT"
        || words.ends_with(&["PORT"]) && is_link
        || words.ends_with(&["SERVICE", "HOST"])
        || words.windows(2).any(|pair| pair == ["SERVICE", "PORT"])
        || words
            .windows(3)
            .any(|it| it[0] == "PORT" && it[1].parse::<u16>().is_ok() && is_protocol(it[2]))
}

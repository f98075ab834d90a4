//! The lines that the extension writes to the server log, each kind at a limited rate.

use pgrx::PgLogLevel;
use snowflake_core::clock_steps::Step;
use snowflake_core::id::NodeNumber;
use snowflake_core::log_limit::LogLimit;
use snowflake_core::refusal::Refusal;
use snowflake_core::time::Roughly;

use crate::clock;
use crate::error::{Error, Message};
use crate::shmem::Shared;

#[derive(Default)]
pub struct LogLimits {
    steps: LogLimit,
    switches: LogLimit,
    refusals: LogLimit,
}

/// Looks for a step of the clock. Reading under the lock keeps the processes' readings in order.
pub fn watch_clock(shared: &Shared) {
    let step =
        shared.lock().clock_steps.observe(clock::monotonic(), clock::wall(), clock::monotonic());
    let text = match step {
        None => return,
        Some(Step::Back(size)) => format!("the clock stepped back by {}", Roughly(size)),
        Some(Step::Forward(size)) => format!("the clock leapt forward by {}", Roughly(size)),
    };
    write(shared, |limits| &mut limits.steps, Message::notice(text));
}

pub fn switch(shared: &Shared, from: NodeNumber, to: NodeNumber, cause: &str) {
    let text = format!("switched from {from} to {to} because {cause}");
    write(shared, |limits| &mut limits.switches, Message::notice(text));
}

pub fn refusal(shared: &Shared, refusal: Refusal) {
    write(shared, |limits| &mut limits.refusals, Error::from(refusal).message());
}

fn write(shared: &Shared, kind: fn(&mut LogLimits) -> &mut LogLimit, mut message: Message) {
    let Some(left_out) = kind(&mut shared.lock().log_limits).admit(clock::monotonic()) else {
        return;
    };
    message.text.insert_str(0, "snowflake_id: ");
    if left_out > 0 {
        message.text += &format!(" ({left_out} more of this kind were not logged)");
    }
    message.report(PgLogLevel::LOG_SERVER_ONLY);
}

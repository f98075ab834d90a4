//! `snowflake_backfill`. A window function fetches its own arguments, so the Rust parameters are
//! always NULL. They are declared only for the test that compares them with the install script.

use pgrx::pg_sys::FunctionCallInfo;
use pgrx::prelude::*;
use snowflake_core::NodeNumber;
use snowflake_core::backfill::Backfill;
use snowflake_core::horizon::PLACES;

use super::call_site::CallSite;
use super::datum::{Text, Timestamptz};
use super::window_function::WindowFunction;
use crate::error::{Error, OrRaise};
use crate::horizon::sequences::Sequences;
use crate::{settings, state};

#[pg_extern(stable, parallel_safe)]
#[allow(unused_variables)]
fn snowflake_backfill(
    created_at: Option<Timestamptz>,
    region: Option<i32>,
    machine: Option<i32>,
    call: FunctionCallInfo,
    site: CallSite<'_>,
) -> Option<i64> {
    backfill(call, site, false)
}

#[pg_extern(name = "snowflake_backfill", immutable, parallel_safe)]
#[allow(unused_variables)]
fn snowflake_backfill_in<'a>(
    created_at: Option<Timestamptz>,
    region: Option<i32>,
    machine: Option<i32>,
    layout: Option<Text<'a>>,
    call: FunctionCallInfo,
    site: CallSite<'a>,
) -> Option<i64> {
    backfill(call, site, true)
}

fn backfill(call: FunctionCallInfo, mut site: CallSite<'_>, has_layout: bool) -> Option<i64> {
    // SAFETY: the call in progress.
    let mut window = unsafe { WindowFunction::of(call) }.or_raise();
    if window.is_partitioned() {
        return Err(Error::BackfillPartitioned).or_raise();
    }
    // SAFETY: the arguments as declared above. The state is taken before any early return.
    let (time, region, machine, layout, state) = unsafe {
        (
            window.argument::<Timestamptz>(0),
            window.argument(1),
            window.argument(2),
            has_layout.then(|| window.argument::<Text<'_>>(3)),
            window.state(|| Backfill::new(own_numbers()).avoiding(former_numbers())),
        )
    };
    let layout = site.layout(if let Some(text) = layout { Some(text?) } else { None });
    let node = layout.node(region?, machine?).or_raise();
    Some(state.next(layout, time?.0, node).or_raise().get())
}

/// The node numbers that the generator may use: the configured one, and the leased one or else the
/// spare.
fn own_numbers() -> [Option<NodeNumber>; 2] {
    let [configured, spare] = settings::own_numbers();
    let grant = state::get().ok().and_then(|shared| shared.lock().node.grant());
    [configured, grant.map(|grant| grant.number).or(spare)]
}

/// The node numbers whose horizons this database holds.
fn former_numbers() -> [Option<NodeNumber>; PLACES] {
    let stored = Sequences::open().or_raise().read();
    stored.horizons.by_number.map(|horizon| Some(stored.layout.get()?.node_of(horizon?)))
}

//! From instants to IDs.

use std::time::Duration;

use pgrx::prelude::*;
use snowflake_core::Id;
use snowflake_core::digits::Base;
use snowflake_core::layout::Layout;

use snowflake_runtime::clock;

use super::call_site::CallSite;
use super::datum::{Text, Timestamptz};
use crate::error::OrRaise;
use crate::settings;

/// How far another server's clock may be ahead of this one's before its IDs count as invalid.
const CLOCK_SKEW: Duration = Duration::from_secs(1);

#[pg_extern(stable, parallel_safe)]
fn snowflake_make(
    created_at: Timestamptz,
    region: i32,
    machine: i32,
    sequence: i32,
    mut site: CallSite<'_>,
) -> i64 {
    make(site.layout(None), created_at, [region, machine, sequence])
}

#[pg_extern(name = "snowflake_make", immutable, parallel_safe)]
fn snowflake_make_in<'a>(
    created_at: Timestamptz,
    region: i32,
    machine: i32,
    sequence: i32,
    layout: Text<'a>,
    mut site: CallSite<'a>,
) -> i64 {
    make(site.layout(Some(layout)), created_at, [region, machine, sequence])
}

fn make(layout: &Layout, time: Timestamptz, [region, machine, sequence]: [i32; 3]) -> i64 {
    layout
        .node(region, machine)
        .and_then(|node| layout.make(time.0, node, sequence))
        .or_raise()
        .get()
}

#[pg_extern(stable, parallel_safe)]
fn snowflake_floor(created_at: Timestamptz, mut site: CallSite<'_>) -> i64 {
    site.layout(None).floor(created_at.0).get()
}

#[pg_extern(name = "snowflake_floor", immutable, parallel_safe)]
fn snowflake_floor_in<'a>(
    created_at: Timestamptz,
    layout: Text<'a>,
    mut site: CallSite<'a>,
) -> i64 {
    site.layout(Some(layout)).floor(created_at.0).get()
}

#[pg_extern(stable, parallel_safe)]
fn snowflake_ceil(created_at: Timestamptz, mut site: CallSite<'_>) -> i64 {
    site.layout(None).ceil(created_at.0).get()
}

#[pg_extern(name = "snowflake_ceil", immutable, parallel_safe)]
fn snowflake_ceil_in<'a>(created_at: Timestamptz, layout: Text<'a>, mut site: CallSite<'a>) -> i64 {
    site.layout(Some(layout)).ceil(created_at.0).get()
}

#[pg_extern(stable, parallel_safe)]
fn snowflake_is_valid<'a>(id: Text<'a>, mut site: CallSite<'a>) -> bool {
    is_valid(site.layout(None), id)
}

#[pg_extern(name = "snowflake_is_valid", stable, parallel_safe)]
fn snowflake_is_valid_in<'a>(id: Text<'a>, layout: Text<'a>, mut site: CallSite<'a>) -> bool {
    is_valid(site.layout(Some(layout)), id)
}

/// Whether a text is an ID that could have been issued by now. It judges by the clock, because an
/// ID taken in this transaction is later than `now()`.
fn is_valid(layout: &Layout, text: Text<'_>) -> bool {
    Base::Ten.read(text.pasted()).ok().filter(|id| *id <= layout.highest_id()).is_some_and(|id| {
        let ahead = layout.time_of(id).since(clock::wall().plus(CLOCK_SKEW));
        ahead.is_zero() || ahead <= settings::max_clock_lead()
    })
}

/// Describes a layout whose new IDs would lie above `id`, for the hint that `snowflake_adopt`
/// gives.
#[pg_extern(volatile, parallel_safe)]
fn layout_above(id: i64, mut site: CallSite<'_>) -> Option<String> {
    let layout = site.layout(None).with_epoch_above(Id::new(id)?, clock::wall())?;
    Some(format!("\"{layout}\", which lasts until {}", layout.end()))
}

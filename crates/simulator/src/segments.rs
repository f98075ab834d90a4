//! One segment on one running server.

use snowflake_core::cluster::errand::{Answer, Errand, Run, Step};
use snowflake_core::cluster::segment::{Dispenser, SegmentName, Stock};
use snowflake_core::cluster::store::Snapshot;

use crate::Verdict;
use crate::faults::Event;
use crate::host::Host;
use crate::store::unreachable;
use crate::world::Surroundings;

pub fn name() -> SegmentName {
    SegmentName::new("orders").expect("a name")
}

pub struct Segments {
    stock: Stock,
    dispenser: Dispenser,
    fetch: Option<(Run, Step)>,
    last: Option<i64>,
}

impl Default for Segments {
    fn default() -> Self {
        Self { stock: Stock::new(name()), dispenser: Dispenser::default(), fetch: None, last: None }
    }
}

impl Segments {
    /// Takes a value if there is one, and moves any fetch on by one call to the store.
    pub fn step(&mut self, host: &Host, around: &mut Surroundings) -> Verdict<bool> {
        let mut value = self.stock.take(&self.dispenser);
        if self.fetch.is_none() && (value.is_none() || self.stock.wants_block(&self.dispenser)) {
            let errand = Errand::Reserve { name: name(), callers: 1, seen: self.stock.seen };
            self.fetch = Some((Run::new(errand, host.terms), Run::FIRST_STEP));
        }
        if let Some((mut run, step)) = self.fetch.take() {
            let next = match step {
                Step::Write(write) => {
                    let reply = around.send(write, None, host.is_cut_off)?;
                    run.handle_written(reply, &mut around.rng)
                }
                _ if around.reaches_store(host.is_cut_off) => {
                    let mut snapshot = Snapshot::new();
                    run.scopes().iter().for_each(|scope| around.store.read(scope, &mut snapshot));
                    run.handle_read(Ok(snapshot), &mut around.rng)
                }
                _ => run.handle_read(Err(unreachable()), &mut around.rng),
            };
            match next {
                Step::Done(Ok(Answer::Block(block))) => {
                    self.stock.receive(block);
                    around.reserved_below = around.reserved_below.max(block.end);
                    value = value.or(block.is_tickets.then_some(block.start));
                }
                Step::Done(_) => {}
                step => self.fetch = Some((run, step)),
            }
        }
        let Some(value) = value else { return Ok(false) };
        around.tally.note(Event::SegmentValue);
        around.checker.check_value(value, self.last.replace(value)).map(|()| true)
    }

    pub fn seen(&self) -> i64 {
        self.stock.seen
    }
}

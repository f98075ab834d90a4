//! IDs for old rows, from the rows' own dates.

use crate::horizon::PLACES;
use crate::id::{Id, NodeNumber, Tick};
use crate::layout::{DoesNotFit, Field, Layout};
use crate::time::WallTime;

/// Why an old row gets no ID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackfillError {
    /// The row's date, or the node number, lies outside the layout.
    DoesNotFit(DoesNotFit),
    /// The rows did not come in order of time.
    Unsorted {
        /// The date of the row that came before.
        earlier_row: WallTime,
        /// This row's date, which lies before that one.
        row: WallTime,
    },
    /// The node number is the server's own or was used in this database, so the generator may have issued, or may yet issue, the
    /// same IDs.
    OwnNumber(NodeNumber),
    /// The layout differs from that of the row before.
    LayoutChanged,
}

impl From<DoesNotFit> for BackfillError {
    fn from(error: DoesNotFit) -> Self {
        Self::DoesNotFit(error)
    }
}

/// Gives IDs to rows that come in order of time. It remembers only the last row.
#[derive(Clone, Copy, Debug)]
pub struct Backfill {
    own_numbers: [Option<NodeNumber>; 2],
    former_numbers: [Option<NodeNumber>; PLACES],
    last: Option<(Layout, WallTime, Id)>,
}

impl Backfill {
    /// Starts a series of rows. It refuses `own_numbers`, the server's node number and its spare.
    pub fn new(own_numbers: [Option<NodeNumber>; 2]) -> Self {
        Self { own_numbers, former_numbers: [None; PLACES], last: None }
    }

    /// Also refuses the numbers under which the database has issued IDs.
    pub fn avoiding(self, former_numbers: [Option<NodeNumber>; PLACES]) -> Self {
        Self { former_numbers, ..self }
    }

    /// The next row's ID: in the row's own tick if that has room, and always above the last.
    pub fn next(
        &mut self,
        layout: &Layout,
        time: WallTime,
        node: NodeNumber,
    ) -> Result<Id, BackfillError> {
        if self.own_numbers.contains(&Some(node)) || self.former_numbers.contains(&Some(node)) {
            return Err(BackfillError::OwnNumber(node));
        }
        let mut id = layout.make(time, node, 0)?;
        if let Some((last_layout, earlier_row, last)) = self.last {
            if last_layout != *layout {
                return Err(BackfillError::LayoutChanged);
            }
            if time < earlier_row {
                return Err(BackfillError::Unsorted { earlier_row, row: time });
            }
            if id <= last {
                id = first_above(layout, last, node)?;
            }
        }
        self.last = Some((*layout, time, id));
        Ok(id)
    }
}

fn first_above(layout: &Layout, last: Id, node: NodeNumber) -> Result<Id, DoesNotFit> {
    let tick = layout.tick_of(last);
    let sequence = layout.field_of(last, Field::Sequence);
    let following = (sequence + 1).min(layout.max(Field::Sequence));
    // Which of these comes first above `last` depends on the order of the fields.
    let in_tick = [0, sequence, following].map(|sequence| layout.compose(tick, node, sequence));
    let spill = |tick: Tick| layout.checked_tick(tick).map(|tick| layout.compose(tick, node, 0));
    in_tick.into_iter().find(|id| *id > last).map_or_else(|| spill(tick.next()), Ok)
}

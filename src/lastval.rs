//! Makes `lastval()` give the ID that a statement has inserted, and not an earlier statement's key.
//!
//! `lastval()` reads the sequence that `nextval` touched last, and PostgreSQL does not tell which that
//! is. So when a statement ends, a marker sequence takes over with the statement's last ID, unless the
//! value of `lastval()` has changed since its start. Another sequence could by chance give the same
//! value again. To rule that out, the marker takes over at the start already, with the old value, and a
//! real `nextval` then takes over from it.

use std::cell::{Cell, RefCell};

use pgrx::pg_sys::{self, Oid};

use crate::horizon::schema;
use crate::pg::last_value::{self, LastValue};
use crate::pg::local::ProcessLocal;
use crate::pg::sequence::Sequence;
use crate::pg::{catalog, process, rights};

/// An `INSERT`, `MERGE` or `COPY` that is under way, outside any trigger.
#[derive(Clone, Copy)]
struct Statement {
    /// The address of PostgreSQL's own description of it.
    key: usize,
    /// The depth of its subtransaction.
    level: i32,
    start: Start,
}

/// What is known of `lastval()` before the statement took anything.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    /// Nothing, because the statement has set up no function that may take an ID.
    Unwatched,
    Was(LastValue),
    /// The marker took over with this value.
    Marked(i64),
}

/// The innermost comes last. A function that a statement calls can run further ones.
static STATEMENTS: ProcessLocal<RefCell<Vec<Statement>>> =
    ProcessLocal::new(RefCell::new(Vec::new()));
/// Whether there is any, for the price of one load.
static IS_INSERTING: ProcessLocal<Cell<bool>> = ProcessLocal::new(Cell::new(false));
/// The last ID that was taken for one of them, until it is in the marker.
static TAKEN: ProcessLocal<Cell<Option<i64>>> = ProcessLocal::new(Cell::new(None));
/// The last ID that went into the marker.
static MARKED_ID: ProcessLocal<Cell<Option<i64>>> = ProcessLocal::new(Cell::new(None));

/// Notes a new ID, or a segment's value, and gives it back.
#[inline(always)]
pub fn note(id: i64) -> i64 {
    if IS_INSERTING.get() && !process::is_in_trigger() {
        TAKEN.set(Some(id));
    }
    id
}

pub fn begin(key: usize) {
    if !process::is_in_trigger() {
        settle();
        // SAFETY: a statement runs inside a transaction.
        let level = unsafe { pg_sys::GetCurrentTransactionNestLevel() };
        STATEMENTS.borrow_mut().push(Statement { key, level, start: Start::Unwatched });
        IS_INSERTING.set(true);
    }
}

/// Whether [`watch`] has anything to do for this function. It raises no error.
#[inline]
pub fn is_worth_watching(function: Oid) -> bool {
    IS_INSERTING.get()
        && function.to_u32() >= pg_sys::FirstNormalObjectId
        && innermost().is_some_and(|it| it.start == Start::Unwatched)
        && !process::is_in_trigger()
}

/// Call this when a function is set up for the statement, which is before its first row.
pub fn watch(function: Oid) {
    if !catalog::may_call(function, b"snowflake_") || !process::can_write() {
        return;
    }
    let Some(marker) = marker() else { return set_start(Start::Was(LastValue::Unknown)) };
    let before = read();
    let start = match before {
        // No other sequence will give an ID again, so the usual statement saves these steps. Nor does
        // the marker take a value that the caller may not read.
        LastValue::Is(value) if Some(value) != MARKED_ID.get() && is_readable(before) => {
            take_over(marker, value);
            // Every role may read the marker, and this value is another sequence's.
            marker.blank();
            Start::Marked(value)
        }
        _ => Start::Was(before),
    };
    set_start(start);
}

/// Whether this is a statement that [`begin`] has taken in. It raises no error.
#[inline]
pub fn is_under_way(key: usize) -> bool {
    IS_INSERTING.get() && innermost().is_some_and(|it| it.key == key)
}

pub fn end() {
    let marked = settle();
    STATEMENTS.borrow_mut().pop();
    IS_INSERTING.set(innermost().is_some());
    if let Some(id) = marked {
        set_start(Start::Was(LastValue::Is(id)));
    }
}

/// Forgets the statements that an error has ended: those of this depth of subtransaction, and deeper.
pub fn abort(level: i32) {
    STATEMENTS.borrow_mut().retain(|it| it.level < level);
    IS_INSERTING.set(innermost().is_some());
    TAKEN.set(TAKEN.get().filter(|_| IS_INSERTING.get()));
}

/// Hands the innermost statement's last ID to `lastval()`, unless it has used a sequence too.
fn settle() -> Option<i64> {
    let (id, start) = TAKEN.take().zip(innermost()).map(|(id, it)| (id, it.start))?;
    let marker = marker().filter(|_| process::can_write())?;
    match start {
        Start::Marked(before) if read() == LastValue::Is(before) => marker.set(id),
        Start::Was(before @ LastValue::Is(_)) if read() == before => {
            marker.set(id);
            if read() != LastValue::Is(id) {
                take_over(marker, id);
            }
        }
        Start::Was(LastValue::Missing) if read() == LastValue::Missing => take_over(marker, id),
        Start::Unwatched | Start::Was(LastValue::Unknown) => take_over(marker, id),
        Start::Marked(_) | Start::Was(_) => return None,
    }
    // A segment's values are small, and so could be a sequence's. Nor are they public, as the last ID is.
    MARKED_ID.set(Some(id).filter(|id| *id > i64::from(u32::MAX)));
    if MARKED_ID.get().is_none() {
        marker.blank();
    }
    set_start(Start::Was(LastValue::Is(id)));
    Some(id)
}

fn innermost() -> Option<Statement> {
    STATEMENTS.borrow().last().copied()
}

fn set_start(start: Start) {
    STATEMENTS.borrow_mut().last_mut().into_iter().for_each(|it| it.start = start);
}

/// A database lacks it until its extension is updated to 0.3.0.
fn marker() -> Option<Sequence> {
    schema::locked_relation(c"last_inserted", pg_sys::RowExclusiveLock).ok().map(Sequence)
}

/// What `setval` stores for this session, no other session can disturb.
fn take_over(marker: Sequence, value: i64) {
    marker.as_owner(|| marker.step());
    marker.set(value);
}

/// Whether the caller may read the value, and so may the session once a `SECURITY DEFINER` function ends.
fn is_readable(value: LastValue) -> bool {
    // SAFETY: a process that runs SQL always has one.
    let outer = unsafe { pg_sys::GetOuterUserId() };
    last_value::read() == value
        && (outer == process::user() || rights::as_role(outer, last_value::read) == value)
}

/// Whatever the caller's rights. An identity's sequence is used without any.
fn read() -> LastValue {
    rights::as_role(rights::FIRST_SUPERUSER, last_value::read)
}

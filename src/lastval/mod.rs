//! Makes `lastval()` give the ID that a statement has inserted, and not an earlier statement's key.
//!
//! `lastval()` reads the sequence that `nextval` touched last, and PostgreSQL does not tell which that
//! is. So before a statement that may take an ID, a marker sequence takes over with the old value. When
//! the statement ends, the marker is given its last ID. If the statement has used a real sequence too,
//! that has taken over again, and the marker's value does not count.

pub mod marker;

use std::cell::{Cell, RefCell};

use pgrx::pg_sys::{self, Oid};

use crate::pg::last_value::{self, LastValue};
use crate::pg::local::ProcessLocal;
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
    /// The marker has taken over.
    Marked,
    /// It could not, for lack of a value that it may stand for. Only a change then shows a `nextval`.
    Was(LastValue),
}

/// The innermost comes last. A function that a statement calls can run further ones.
static STATEMENTS: ProcessLocal<RefCell<Vec<Statement>>> =
    ProcessLocal::new(RefCell::new(Vec::new()));
/// Whether there is any, for the price of one load.
static IS_INSERTING: ProcessLocal<Cell<bool>> = ProcessLocal::new(Cell::new(false));
/// The last ID that was taken for one of them, until it is in the marker.
static TAKEN: ProcessLocal<Cell<Option<i64>>> = ProcessLocal::new(Cell::new(None));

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
    let start = match marker::exists().then(last_value::read) {
        None => Start::Was(LastValue::Unknown),
        Some(LastValue::Is(value)) if marker::is_token(value) => Start::Marked,
        Some(LastValue::Is(value)) if outer_role_may_read(value) => {
            marker::take_over(value);
            Start::Marked
        }
        Some(_) => Start::Was(read_unchecked()),
    };
    set_start(start);
}

/// Whether this is a statement that [`begin`] has taken in. It raises no error.
#[inline]
pub fn is_under_way(key: usize) -> bool {
    IS_INSERTING.get() && innermost().is_some_and(|it| it.key == key)
}

pub fn end() {
    let is_marked = settle();
    STATEMENTS.borrow_mut().pop();
    IS_INSERTING.set(innermost().is_some());
    if is_marked {
        set_start(Start::Marked);
    }
}

/// Forgets the statements that an error has ended: those of this depth of subtransaction, and deeper.
pub fn abort(level: i32) {
    STATEMENTS.borrow_mut().retain(|it| it.level < level);
    IS_INSERTING.set(innermost().is_some());
    TAKEN.set(TAKEN.get().filter(|_| IS_INSERTING.get()));
}

/// Hands the innermost statement's last ID to the marker, and tells whether it did.
fn settle() -> bool {
    let Some((id, statement)) = TAKEN.take().zip(innermost()) else { return false };
    match statement.start {
        Start::Marked => marker::stand_for(id),
        _ if !process::can_write() => return false,
        Start::Was(before) if before != LastValue::Unknown && read_unchecked() != before => {
            return false;
        }
        Start::Was(_) | Start::Unwatched => marker::take_over(id),
    }
    set_start(Start::Marked);
    true
}

fn innermost() -> Option<Statement> {
    STATEMENTS.borrow().last().copied()
}

fn set_start(start: Start) {
    STATEMENTS.borrow_mut().last_mut().into_iter().for_each(|it| it.start = start);
}

/// Every role may read the marker. So inside a `SECURITY DEFINER` function, it must not stand for a value
/// that the function's caller may not read.
fn outer_role_may_read(value: i64) -> bool {
    // SAFETY: a process that runs SQL always has one.
    let outer = unsafe { pg_sys::GetOuterUserId() };
    outer == process::user() || rights::as_role(outer, last_value::read) == LastValue::Is(value)
}

/// Whatever the caller's rights. An identity's sequence is used without any.
fn read_unchecked() -> LastValue {
    rights::as_role(rights::FIRST_SUPERUSER, last_value::read)
}

//! An ID that `currval` and `lastval` can find. Storing it sets the sequence, which a role with only
//! `USAGE` could not do by itself, so for such a role the sequence's owner must have asked for it.

use pgrx::pg_sys::{ACL_UPDATE, ACL_USAGE, Oid};
use pgrx::prelude::*;

use super::call_site::CallSite;
use super::datum::Regclass;
use crate::error::{Error, OrRaise};
use crate::generator;
use crate::pg::catalog::{COLUMN_DEFAULTS, Object};
use crate::pg::sequence::Sequence;
use crate::pg::{process, rights};

/// The sequence and the role that this place in a query has checked.
type Checked = Option<(Oid, Oid)>;

#[pg_extern(volatile, parallel_unsafe)]
fn snowflake_nextval(sequence: Regclass, site: CallSite<'_, Checked>) -> i64 {
    let (sequence, id) = (Sequence(sequence.0), generator::next().get());
    let limits = sequence.limits().ok_or(Error::NotASequence).or_raise();
    if limits.max < id {
        return Err(Error::SequenceTooSmall { max: limits.max }).or_raise();
    }
    let checked = Some((sequence.0, process::user()));
    if *site.kept != checked {
        check_may_move(sequence.0, site.function()).or_raise();
        *site.kept = checked;
    }
    // A real `nextval` checks the caller's rights, and makes this the sequence that `lastval`
    // reads. What `setval` then stores for this session, no other session can disturb.
    sequence.step();
    sequence.set(id);
    id
}

fn check_may_move(sequence: Oid, this_function: Oid) -> Result<(), Error> {
    let has = |role, wanted| rights::has(role, sequence, wanted);
    // A role with no right at all gets PostgreSQL's own error from `nextval`.
    if has(process::user(), ACL_UPDATE) || !has(process::user(), ACL_USAGE) {
        return Ok(());
    }
    let function = Object { catalog: pg_sys::ProcedureRelationId, oid: this_function };
    // Any role can write a default in a table of its own. It counts only if that table's owner may
    // set the sequence, or a role could let itself in.
    let allows = |default: Object| {
        owner_of_default(default).is_some_and(|owner| has(owner, ACL_UPDATE))
            && makes_only_call(default, function)
    };
    let is_allowed = Object::relation(sequence).dependents().iter().any(|it| allows(it.dependent));
    if is_allowed { Ok(()) } else { Err(Error::MayNotMoveSequence) }
}

/// The catalog does not say which sequence goes with which function, so a default that names
/// several sequences counts as drawing plain values from each.
fn makes_only_call(default: Object, function: Object) -> bool {
    let used: Vec<_> = default
        .dependencies()
        .iter()
        .filter(|it| !it.is_automatic())
        .map(|it| it.referenced)
        .collect();
    used.contains(&function)
        && used.iter().filter(|it| it.catalog == pg_sys::RelationRelationId).count() == 1
}

/// The owner of a column's default or of a domain. `None` for any other object.
fn owner_of_default(object: Object) -> Option<Oid> {
    match object.catalog {
        COLUMN_DEFAULTS => {
            object.dependencies().iter().find(|it| it.is_automatic())?.referenced.owner()
        }
        pg_sys::TypeRelationId => object.owner(),
        _ => None,
    }
}

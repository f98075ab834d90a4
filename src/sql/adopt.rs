//! What adoption cannot do in SQL.

use std::ffi::CString;

use pgrx::prelude::*;

use super::datum::{NewText, Regclass, Text};
use crate::pg::catalog::Object;
use crate::pg::{process, rights, script};

/// Planning a query works out the expressions of its table's indexes, and a view can call anything. That
/// is the code of the relation's owner, so it does not get a superuser's rights.
#[pg_extern(volatile, parallel_unsafe)]
fn read_from(relation: Regclass, query: Text<'_>) -> Option<NewText> {
    let owner = Object::relation(relation.0).owner();
    let role = owner.filter(|_| rights::is_superuser(process::user()));
    script::read_as(role, &CString::new(query.0).ok()?).map(NewText)
}

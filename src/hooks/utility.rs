//! The utility statements that concern the extension: those that assign a setting, `COPY`, `DISCARD`
//! and `CREATE DATABASE`.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::num::NonZeroU32;

use pgrx::is_a;
use pgrx::pg_sys::{DiscardMode, NodeTag, VariableSetKind};
use pgrx::prelude::*;
use snowflake_core::settings::is_misspelt;

use super::assignment::{self, Assignment};
use super::inserts;
use crate::error::OrRaise;
use crate::lastval;
use crate::pg::catalog;
use crate::pg::local::ProcessLocal;
use crate::state::{self, backends};

static NEXT_HOOK: ProcessLocal<Cell<pg_sys::ProcessUtility_hook_type>> =
    ProcessLocal::new(Cell::new(None));

pub fn init() {
    // SAFETY: hooks are installed while the postmaster preloads, before anything calls them.
    unsafe {
        NEXT_HOOK.set(pg_sys::ProcessUtility_hook);
        pg_sys::ProcessUtility_hook = Some(process_utility);
    }
}

/// The hook for utility statements. It is deliberately outside pgrx's guard, which would strip
/// other statements' errors of their position, context and constraint name.
#[allow(clippy::too_many_arguments, reason = "PostgreSQL fixes the signature")]
unsafe extern "C-unwind" fn process_utility(
    statement: *mut pg_sys::PlannedStmt,
    text: *const c_char,
    read_only_tree: bool,
    context: pg_sys::ProcessUtilityContext::Type,
    parameters: pg_sys::ParamListInfo,
    environment: *mut pg_sys::QueryEnvironment,
    destination: *mut pg_sys::DestReceiver,
    completion: *mut pg_sys::QueryCompletion,
) {
    unsafe extern "C-unwind" {
        fn standard_ProcessUtility(
            statement: *mut pg_sys::PlannedStmt,
            text: *const c_char,
            read_only_tree: bool,
            context: pg_sys::ProcessUtilityContext::Type,
            parameters: pg_sys::ParamListInfo,
            environment: *mut pg_sys::QueryEnvironment,
            destination: *mut pg_sys::DestReceiver,
            completion: *mut pg_sys::QueryCompletion,
        );
    }
    // SAFETY: the arguments are PostgreSQL's own, and nodes are cast only after their tag is
    // checked. An error may jump over this frame, which holds nothing to drop.
    unsafe {
        let node = (*statement).utilityStmt;
        let is_top_level = context == pg_sys::ProcessUtilityContext::PROCESS_UTILITY_TOPLEVEL;
        let set = match (*node).type_ {
            NodeTag::T_VariableSetStmt => node.cast(),
            NodeTag::T_AlterSystemStmt => (*node.cast::<pg_sys::AlterSystemStmt>()).setstmt,
            NodeTag::T_AlterRoleSetStmt => (*node.cast::<pg_sys::AlterRoleSetStmt>()).setstmt,
            NodeTag::T_AlterDatabaseSetStmt => {
                (*node.cast::<pg_sys::AlterDatabaseSetStmt>()).setstmt
            }
            _ => std::ptr::null_mut(),
        };
        if !set.is_null() {
            check_assignment(statement, set, is_a(node, NodeTag::T_AlterSystemStmt), is_top_level);
        }
        // CREATE DATABASE cannot run inside a procedure, so its tree outlasts the call.
        let creates_database = is_a(node, NodeTag::T_CreatedbStmt);
        let discards = is_a(node, NodeTag::T_DiscardStmt)
            && [DiscardMode::DISCARD_ALL, DiscardMode::DISCARD_SEQUENCES]
                .contains(&(*node.cast::<pg_sys::DiscardStmt>()).target);

        if is_a(node, NodeTag::T_CopyStmt) && (*node.cast::<pg_sys::CopyStmt>()).is_from {
            inserts::begin(statement.addr());
        }

        let run = NEXT_HOOK.get().unwrap_or(standard_ProcessUtility);
        run(
            statement,
            text,
            read_only_tree,
            context,
            parameters,
            environment,
            destination,
            completion,
        );

        if lastval::is_under_way(statement.addr()) {
            inserts::end();
        }
        // As with `lastval`, a pooled connection's next client must not see this one's ID.
        if discards {
            backends::forget_own_last_id();
        }
        if creates_database {
            note_clone(node.cast());
        }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn check_assignment(
    statement: *mut pg_sys::PlannedStmt,
    set: *mut pg_sys::VariableSetStmt,
    is_system: bool,
    is_top_level: bool,
) {
    // SAFETY: the caller passes a live statement, and one of this kind has a name and a value.
    let assignment = unsafe {
        if (*set).kind != VariableSetKind::VAR_SET_VALUE {
            return;
        }
        let name = CStr::from_ptr((*set).name).to_string_lossy();
        if !assignment::is_ours(&name) && !is_misspelt(&name) {
            return;
        }
        let start = usize::try_from((*statement).stmt_location).unwrap_or(0);
        // A length of zero means the rest of the text.
        let length = usize::try_from((*statement).stmt_len).ok().filter(|length| *length > 0);
        let end = length.map_or(usize::MAX, |length| start + length);
        let value_start = usize::try_from(pg_sys::exprLocation((*set).args.cast())).ok();
        Assignment {
            name: name.into(),
            value: CStr::from_ptr(pg_sys::ExtractSetVariableArgs(set)).to_string_lossy().into(),
            is_system,
            span: value_start.filter(|_| is_top_level).map(|value_start| value_start..end),
        }
    };
    assignment.check().or_raise();
}

/// Gives a new database what the server remembers of its template. The template stays locked until
/// the commit, so no session has changed it since it was copied.
#[pg_guard]
unsafe extern "C-unwind" fn note_clone(statement: *mut pg_sys::CreatedbStmt) {
    // SAFETY: the statement has just run, so its options are well-formed `DefElem`s.
    let names = unsafe {
        let list = (*statement).options.as_ref();
        let cells = list.map_or(&[][..], |list| {
            std::slice::from_raw_parts(list.elements, list.length as usize)
        });
        let mut options = cells.iter().map(|cell| cell.ptr_value.cast::<pg_sys::DefElem>());
        let is_template = |option: &*mut pg_sys::DefElem| {
            CStr::from_ptr((**option).defname) == c"template" && !(**option).arg.is_null()
        };
        let template =
            options.find(is_template).map(|option| CStr::from_ptr(pg_sys::defGetString(option)));
        pg_sys::CommandCounterIncrement();
        [template.unwrap_or(c"template1"), CStr::from_ptr((*statement).dbname)]
    };
    let keys = names.map(|name| NonZeroU32::new(catalog::database(name)?.to_u32()));
    if let ([Some(template), Some(clone)], Ok(shared)) = (keys, state::get()) {
        shared.lock().databases.note_clone(template, clone);
    }
}

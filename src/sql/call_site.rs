//! What one place in a query works out once and keeps for all its rows.

use pgrx::callconv::{Arg, ArgAbi};
use pgrx::pg_sys::{self, Datum, FunctionCallInfo, Oid};
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};
use pgrx::{PgMemoryContexts, PgTupleDesc};
use snowflake_core::layout::Layout;

use super::datum::{Row, Text};
use crate::error::{Error, OrRaise};
use crate::horizon::layout;

/// What most functions keep: the layout, the text that it was parsed from, and the type of the
/// result row.
#[derive(Default)]
pub struct KeptLayout {
    layout: Option<Layout>,
    text: Vec<u8>,
    row_type: pg_sys::TupleDesc,
}

/// What a function keeps between the rows of one query. Declare it as the last argument. It lives
/// in `fn_extra`, which a function that returns a set needs for itself.
pub struct CallSite<'call, T = KeptLayout> {
    call: FunctionCallInfo,
    pub kept: &'call mut T,
}

// SAFETY: it stands for no SQL argument, like pgrx's own `FunctionCallInfo`.
unsafe impl<T> SqlTranslatable for CallSite<'_, T> {
    const TYPE_IDENT: &'static str = FunctionCallInfo::TYPE_IDENT;
    const TYPE_ORIGIN: TypeOrigin = FunctionCallInfo::TYPE_ORIGIN;
    const ARGUMENT_SQL: Result<SqlMappingRef, ArgumentError> = FunctionCallInfo::ARGUMENT_SQL;
    const RETURN_SQL: Result<ReturnsRef, ReturnsError> = FunctionCallInfo::RETURN_SQL;
}

// SAFETY: as above.
unsafe impl<'call, T: Default> ArgAbi<'call> for CallSite<'call, T> {
    #[inline(always)]
    unsafe fn unbox_arg_unchecked(argument: Arg<'_, 'call>) -> Self {
        // SAFETY: the executor gives every call a function info, whose `fn_extra` starts as null.
        unsafe {
            let call = argument.unbox_unchecked::<FunctionCallInfo>();
            let function = (*call).flinfo;
            if (*function).fn_extra.is_null() {
                (*function).fn_extra = allocate::<T>((*function).fn_mcxt).cast();
            }
            Self { call, kept: &mut *(*function).fn_extra.cast() }
        }
    }

    fn is_virtual_arg() -> bool {
        true
    }
}

/// A value that is dropped with the memory context.
#[cold]
fn allocate<T: Default>(memory: pg_sys::MemoryContext) -> *mut T {
    PgMemoryContexts::For(memory).leak_and_drop_on_delete(T::default())
}

impl<T> CallSite<'_, T> {
    /// The function that is being called.
    pub fn function(&self) -> Oid {
        // SAFETY: the executor gives every call a function info.
        unsafe { (*(*self.call).flinfo).fn_oid }
    }
}

impl CallSite<'_> {
    /// The argument's layout; without one, the layout that the database remembers, else the server's.
    #[inline(always)]
    pub fn layout(&mut self, argument: Option<Text<'_>>) -> &Layout {
        let kept = &mut *self.kept;
        if argument.is_some_and(|text| kept.text != text.0) {
            kept.layout = None;
        }
        match &mut kept.layout {
            Some(layout) => layout,
            missing => keep_layout(missing, &mut kept.text, argument),
        }
    }

    /// The function's result row, from values of types that are passed by value.
    pub fn row<const N: usize>(&mut self, types: [Oid; N], mut values: [Datum; N]) -> Row {
        if self.kept.row_type.is_null() {
            self.kept.row_type = self.row_type(&types).or_raise();
        }
        let mut nulls = [false; N];
        // SAFETY: the row type has exactly these columns, and is registered.
        Row(unsafe {
            let row = pg_sys::heap_form_tuple(
                self.kept.row_type,
                values.as_mut_ptr(),
                nulls.as_mut_ptr(),
            );
            pg_sys::HeapTupleHeaderGetDatum((*row).t_data)
        })
    }

    #[cold]
    fn row_type(&self, types: &[Oid]) -> Result<pg_sys::TupleDesc, Error> {
        let mut declared = std::ptr::null_mut();
        // SAFETY: the descriptor is checked before use, and copied to memory that lasts as long
        // as the function info.
        unsafe {
            pg_sys::get_call_result_type(self.call, std::ptr::null_mut(), &mut declared);
            if declared.is_null() {
                return Err(Error::ScriptMismatch);
            }
            let columns = PgTupleDesc::from_pg_unchecked(declared);
            if !columns.iter().map(|column| column.atttypid).eq(types.iter().copied()) {
                return Err(Error::ScriptMismatch);
            }
            let mut memory = PgMemoryContexts::For((*(*self.call).flinfo).fn_mcxt);
            Ok(memory.switch_to(|_| pg_sys::BlessTupleDesc(pg_sys::CreateTupleDescCopy(declared))))
        }
    }
}

#[cold]
fn keep_layout<'a>(
    layout: &'a mut Option<Layout>,
    text: &mut Vec<u8>,
    argument: Option<Text<'_>>,
) -> &'a Layout {
    let found = match argument {
        Some(text) => Layout::parse(text.pasted()).map_err(Error::LayoutArgument),
        None => layout::for_reading(),
    };
    let found = layout.insert(found.or_raise());
    *text = argument.map(|text| text.0.to_vec()).unwrap_or_default();
    found
}

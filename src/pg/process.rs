//! Facts about this process and its server.

use std::mem::MaybeUninit;
use std::num::NonZeroU32;

use pgrx::pg_sys::{self, Oid};

pub fn is_preloading() -> bool {
    // SAFETY: a flag that only this process's one thread writes.
    unsafe { pg_sys::process_shared_preload_libraries_in_progress }
}

/// Single-user mode has no postmaster, and so no background worker.
pub fn is_single_user() -> bool {
    // SAFETY: fixed when the process started.
    unsafe { !pg_sys::IsUnderPostmaster }
}

/// Whether `pg_upgrade` has started this server.
pub fn is_binary_upgrade() -> bool {
    // SAFETY: fixed when the postmaster started.
    unsafe { pg_sys::IsBinaryUpgrade }
}

/// Whether the transaction is read-only, as every transaction is during recovery.
#[inline(always)]
pub fn is_read_only() -> bool {
    // SAFETY: a flag of this process.
    unsafe { pg_sys::XactReadOnly }
}

/// Whether the code that runs now was called by a trigger.
#[inline(always)]
pub fn is_in_trigger() -> bool {
    // pgrx's own declaration sets up a handler for errors, which would cost as much as an ID.
    unsafe extern "C" {
        fn pg_trigger_depth(call: pg_sys::FunctionCallInfo) -> pg_sys::Datum;
    }
    // SAFETY: it returns a counter, ignores its argument, and raises no error.
    unsafe { pg_trigger_depth(std::ptr::null_mut()) }.value() as i32 != 0
}

pub fn is_in_parallel_mode() -> bool {
    // SAFETY: reads the state of the present transaction.
    unsafe { pg_sys::IsInParallelMode() }
}

/// Whether a sequence may be set now.
pub fn can_write() -> bool {
    !is_read_only() && !is_in_parallel_mode()
}

/// For a write that an earlier transaction of this session has put off, which is thus not on a standby.
pub fn even_if_read_only(write: impl FnOnce()) {
    // SAFETY: a flag of this process, which the end of a failed transaction or subtransaction resets.
    let was_read_only = unsafe { (&raw mut pg_sys::XactReadOnly).replace(false) };
    write();
    // SAFETY: as above.
    unsafe { pg_sys::XactReadOnly = was_read_only };
}

/// The database's OID, or `None` in a process that is connected to no database.
pub fn database() -> Option<NonZeroU32> {
    // SAFETY: fixed when the backend connected.
    NonZeroU32::new(unsafe { pg_sys::MyDatabaseId }.to_u32())
}

/// The role whose rights apply now.
pub fn user() -> Oid {
    // SAFETY: a process that runs SQL always has one.
    unsafe { pg_sys::GetUserId() }
}

pub fn system_identifier() -> u64 {
    // SAFETY: the control file is read before any extension's shared memory is set up.
    unsafe { pg_sys::GetSystemIdentifier() }
}

/// This process's place in each array that has one for every backend.
pub fn backend_index() -> usize {
    // SAFETY: a process that runs SQL has a PGPROC, and that lies in the array of all of them.
    unsafe { pg_sys::MyProc.offset_from((*pg_sys::ProcGlobal).allProcs) as usize }
}

/// `MaxBackends`, which PostgreSQL 14 works out only after it has taken requests for shared memory.
pub fn max_backends() -> usize {
    #[cfg(feature = "pg14")]
    unsafe extern "C" {
        static autovacuum_max_workers: std::ffi::c_int;
    }
    // SAFETY: settings that are fixed once the postmaster has read its configuration.
    unsafe {
        #[cfg(not(feature = "pg14"))]
        let count = pg_sys::MaxBackends;
        #[cfg(feature = "pg14")]
        let count = pg_sys::MaxConnections
            + autovacuum_max_workers
            + 1
            + pg_sys::max_worker_processes
            + pg_sys::max_wal_senders;
        count as usize
    }
}

/// Runs code that starts threads, with every signal blocked. PostgreSQL's signal handlers must run
/// on its own thread. A new thread inherits the blocked signals, and passes that on to the threads
/// that the client libraries start.
pub fn with_signals_blocked<T>(start_threads: impl FnOnce() -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = start_threads();
    // SAFETY: as above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}

/// Another process of this server.
#[derive(Clone, Copy)]
pub struct Process {
    pid: i32,
    latch: *mut pg_sys::Latch,
}

impl Process {
    /// This process, which must be attached to shared memory.
    pub fn current() -> Self {
        // SAFETY: both are fixed from then on.
        unsafe { Self { pid: pg_sys::MyProcPid, latch: pg_sys::MyLatch } }
    }

    pub fn wake(self) {
        // SAFETY: the latch lies in shared memory. If the process has gone, another may wake for
        // nothing, which every user of a latch allows for.
        unsafe { pg_sys::SetLatch(self.latch) };
    }

    pub fn is_running(self) -> bool {
        // SAFETY: the result is only compared with null.
        unsafe { !pg_sys::BackendPidGetProc(self.pid).is_null() }
    }
}

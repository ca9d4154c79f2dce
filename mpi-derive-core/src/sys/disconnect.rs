//! Ending a job whose panic is held up by rsmpi's `InterCommunicator`.
//!
//! Its destructor calls `MPI_Comm_disconnect`, which on Open MPI waits for the other side. No callback
//! of MPI's runs before that wait, and a timer on all unwinding would also hit slow destructors after a
//! panic that the user catches. So we wrap the call, through MPI's profiling interface.

use super::watchdog::within;
use mpi::ffi::MPI_Comm;
use std::ffi::c_int;
use std::thread;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(5);

unsafe extern "C" {
    fn PMPI_Comm_disconnect(comm: *mut MPI_Comm) -> c_int;
}

/// # Safety
///
/// As for MPI's own function.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Comm_disconnect(comm: *mut MPI_Comm) -> c_int {
    // SAFETY: the caller's promise.
    let disconnect = || unsafe { PMPI_Comm_disconnect(comm) };
    match thread::panicking() {
        true => within(
            PATIENCE,
            "panicked, and can't disconnect an inter-communicator alone",
            disconnect,
        ),
        false => disconnect(),
    }
}

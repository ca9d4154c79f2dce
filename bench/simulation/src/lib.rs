//! The simulated time of our calls, and of plain MPI calls that move the same bytes. Every result is checked.

mod cases;
mod dense;
mod grids;
mod plain;
mod timing;

use mpi_derive_core::prelude::Communicator;
use std::ffi::{c_char, c_int};
use std::process::ExitCode;

unsafe extern "C" {
    /// In `missing.c`.
    safe fn rsmpi_start();
}

/// What SMPI calls on each rank.
#[unsafe(export_name = "main")]
extern "C" fn on_each_rank(_: c_int, _: *const *const c_char) -> c_int {
    rsmpi_start();
    let code = mpi_derive_core::run(|world| {
        let timer = timing::Timer::new(world);
        cases::reductions(&timer);
        cases::moving(&timer);
        // On more ranks these take many minutes to simulate, and only run when they are named.
        if world.size() <= 64 || !timer.chosen.is_empty() {
            dense::reductions(&timer);
            dense::moving(&timer);
        }
        cases::halos(&timer)?;
        grids::updates(&timer)?;
        cases::sorting(&timer);
        Ok(())
    });
    c_int::from(code != ExitCode::SUCCESS)
}

//! Tests that need no ranks.

mod exact_sum;
mod hygiene;
mod laws;
mod layout;
mod overflow;
mod reducers;
mod rules;
mod structure;

use mpi_derive_core::Reduce;

fn combined<T: Reduce>(mut earlier: T, later: T) -> T {
    earlier.combine(&later);
    earlier
}

/// The message of the panic that `work` must end in.
#[track_caller]
fn panic_of<R>(work: impl FnOnce() -> R) -> String {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    *outcome.err().expect("it panics").downcast().unwrap()
}

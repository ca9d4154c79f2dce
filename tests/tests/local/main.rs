//! Tests that need no ranks.

mod hygiene;
mod layout;
mod structure;

mod reduce {
    mod laws;
    mod overflow;
    mod rules;
}

mod reducers {
    mod exact_sum;
    mod identity;
    mod ready_made;
}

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

//! Tests that need no ranks.

mod exact_sum;
mod hygiene;
mod laws;
mod layout;
mod reducers;
mod rules;
mod structure;

use mpi_derive_core::Reduce;

fn combined<T: Reduce>(mut earlier: T, later: T) -> T {
    earlier.combine(&later);
    earlier
}

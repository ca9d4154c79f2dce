//! Makes the mistakes of `harmless.rs` on two ranks, each before an all-to-all of values that must not be 0.

use mpi_derive_core::mistakes::{skipped_step, stray_send};
use mpi_derive_core::prelude::*;
use std::num::NonZero;

fn main() -> std::process::ExitCode {
    mpi_derive_core::run(|world| {
        let own = [NonZero::<u64>::MAX; 2];
        stray_send(world)?;
        assert_eq!(world.all_to_all(&own, &[1, 1])?.0, own);
        assert!(skipped_step(world).is_err());
        assert_eq!(world.all_to_all(&own, &[1, 1])?.0, own);
        println!("all values are valid");
        Ok(())
    })
}

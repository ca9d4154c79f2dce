//! Mistakes that compile in `values/`, where `scripts/check-layers` puts this file. None may make an invalid value.

use crate::check::call::Call;
use crate::check::counts::swap_counts;
use crate::check::error::Error;
use crate::items::all_to_all::all_to_all;
use crate::packed::proofs::Plain;
use crate::runtime::active::Active;
use mpi::topology::SimpleCommunicator;
use std::num::NonZero;

/// Rank 0 sends rank 1 a word of zeros that it never receives.
pub fn stray_send(world: &SimpleCommunicator) -> Result<(), Error> {
    let active = Active::enter("`stray_send`");
    let mut agreed = Call::<()>::new(&active, world, None)?.agree(None)?;
    if agreed.call.comm.rank == 0 {
        let mut send = agreed.access.pieces().send(1, vec![0; 8]);
        active.wait(|| send.is_done(&active));
    }
    Ok(())
}

/// Rank 0 announces two items for rank 1, and sends none. Rank 1 would take rank 0's next message for them.
pub fn skipped_step(world: &SimpleCommunicator) -> Result<(), Error> {
    let (active, plain) = (Active::enter("`skipped_step`"), Plain::WHOLE);
    let call = Call::<NonZero<u64>>::new(&active, world, None)?;
    if call.comm.rank == 0 {
        swap_counts(call.with_shape(plain.shape), &[0, 2], None).map(drop)
    } else {
        all_to_all(call, plain, &[], &[0, 0]).map(drop)
    }
}

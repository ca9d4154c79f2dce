//! Mistakes that must not compile in `values/`, where `scripts/check-layers` puts this file.

use crate::check::agreement::Agreed;

fn out_of_step(mut agreed: Agreed<()>) {
    let comm = agreed.call.comm;
    _ = agreed.access.channel(); // refused
    _ = agreed.access.channel_and_resources(); // refused
    _ = agreed.access.halo_address(); // refused
    _ = agreed.access.set_up(&comm); // refused
    comm.exchange([], []); // refused
    if let Some(slots) = agreed.access.slots() {
        slots.step(comm.active); // refused
        slots.meet(comm.active); // refused
    }
}

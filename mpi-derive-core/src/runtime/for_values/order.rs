//! Keeping Open MPI from delivering values out of order.
//!
//! Open MPI numbers the messages to a rank in 16 bits. A send for which it has no room waits in a queue, which only
//! moves when MPI makes progress. Short sends that find room later pass that queue, and make no progress. Once
//! 65,536 sends have followed a queued one, the numbers repeat, and the receiver takes the newest send for the
//! queued one.
//!
//! We can't simply wait for old sends. MPI does not tell a queued send from a long one that is waiting for its
//! receive, and the user may post that receive after any number of later sends. So there are two rules:
//!
//! - While sends may be passing the queue, we make progress. That empties a short queue in time.
//! - While so many sends are in flight that the queue may be long, a new one waits for any that is too old.

use crate::runtime::active::Active;
use crate::runtime::background::list::{List, SENDS};
use crate::runtime::owned::Owned;
use crate::sys::state::lock;
use mpi::ffi;

/// The rules are applied to one send in this many, as any progress takes time for each send in the queue.
const SENDS_PER_CHECK: u64 = 128;
/// Each step of progress takes up to about 30 sends off the queue.
const STEPS: usize = 16;
/// From this many sends in flight on, the queue may be long.
const MANY: usize = 4096;
/// While [`MANY`] sends are in flight, at most this many may follow one that is not complete.
const OLDEST: u64 = 61_440;

#[inline]
fn is_checked(active: &Active, id: u64) -> bool {
    id.is_multiple_of(SENDS_PER_CHECK) && !active.library.is_mpich
}

/// Gives the id of the next send of a value, once that send may start.
#[inline]
pub(crate) fn before_send(active: &Active) -> u64 {
    let id = SENDS.new_id();
    if is_checked(active, id) {
        SENDS.wait_for_older(active, id.saturating_sub(OLDEST), MANY);
    }
    id
}

/// Applies the first rule. Call it once the `send` with this `id` has started.
#[inline]
pub(crate) fn after_send(active: &Active, id: u64, send: &mut Owned<Vec<u8>>) {
    // Only a send that is complete at once can have passed the queue.
    if is_checked(active, id) && send.is_done(active) {
        (0..STEPS).for_each(|_| make_progress(active));
    }
}

/// Has Open MPI make progress, by a probe that finds nothing.
fn make_progress(active: &Active) {
    let (tag, mut found) = (active.settings.highest_tag, 0);
    // SAFETY: the call only writes its flag, and leaves any message where it is.
    unsafe {
        call!(MPI_Iprobe(
            0,
            tag,
            ffi::RSMPI_COMM_SELF,
            &mut found,
            ffi::RSMPI_STATUS_IGNORE
        ))
    };
}

impl List {
    /// Waits until no entry has an id below `oldest`, or until fewer than `few` entries are left.
    fn wait_for_older(&self, active: &Active, oldest: u64, few: usize) {
        let is_clear = || {
            let all = lock(&self.all);
            all.len() < few || all.range(..oldest).next().is_none()
        };
        if !is_clear() {
            active.wait_long(&mut || {
                self.sweep_when_full(active);
                is_clear()
            });
        }
    }
}

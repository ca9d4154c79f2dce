//! `Exchange`: the second half of a `forward` or a `backward`.

use super::item_codec::ByClosure;
use super::neighbours::{End, Neighbours};
use crate::check::error::Error;
use crate::layout::wire::Whole;
use crate::runtime::active::Active;
use crate::runtime::background::list::BODIES;
use crate::sys::site::Site;
use crate::sys::state::is_finalized;
use std::fmt::{self, Debug, Formatter};
use std::marker::PhantomData;

/// An exchange under way, from [`Halo::forward`](crate::Halo::forward) or
/// [`Halo::backward`](crate::Halo::backward).
///
/// *Needs the feature `collectives`.*
///
/// Dropping it waits for the neighbours and discards their parts, but under [`run`](crate::run) only
/// [for a while](crate::manual::faults#one-ranks-failure). What is left, or forgotten, the halo completes.
#[must_use = "dropping this waits for the neighbours and discards what they sent"]
pub struct Exchange<'a, P> {
    pub(super) neighbours: &'a mut Neighbours,
    /// The end that the parts are for.
    pub(super) to: End,
    pub(super) part: PhantomData<fn() -> P>,
}

impl<P: Whole> Exchange<'_, P> {
    /// Waits for the neighbours, and calls `apply` with each part and the item that it is for: a
    /// ghost after `forward`, and an owned item after `backward`. The parts come by the sender's rank,
    /// and then by the ghosts' positions.
    ///
    /// # Errors
    ///
    /// As for any exchange, and `apply` is then not called. If only `items` has the wrong length,
    /// the neighbours have their parts already, and get no error.
    #[track_caller]
    pub fn wait<T>(self, items: &mut [T], apply: impl FnMut(&mut T, P)) -> Result<(), Error> {
        self.neighbours.finish(
            Site::here("`wait`"),
            self.neighbours.slice_at(self.to, items),
            &mut ByClosure(apply, PhantomData),
        )
    }

    /// As [`wait`](Self::wait), on the [one array](crate::manual::ghosts#one-array) of the owned items and the ghosts.
    #[track_caller]
    pub fn wait_in_place<T>(
        self,
        items: &mut [T],
        apply: impl FnMut(&mut T, P),
    ) -> Result<(), Error> {
        self.neighbours.finish(
            Site::here("`wait_in_place`"),
            self.neighbours.slice_in_array(self.to, items),
            &mut ByClosure(apply, PhantomData),
        )
    }
}

impl<P> Exchange<'_, P> {
    /// Moves the messages on, and says whether [`wait`](Self::wait) would return at once.
    ///
    /// A long message to another node only moves while its ranks are in MPI. So call this about once a millisecond
    /// [while you compute](crate::manual::ghosts#computing-while-the-ghosts-travel), or a neighbour may have to wait
    /// for your `wait`.
    #[track_caller]
    pub fn test(&mut self) -> bool {
        let is_done = self.neighbours.round.get().test(Site::here("`test`"));
        // An exchange can end before a slow neighbour has taken all of this rank's message.
        if BODIES.len() > 0 && !is_finalized() {
            BODIES.sweep(&Active::enter("`test`"));
        }
        is_done
    }
}

impl<P> Drop for Exchange<'_, P> {
    fn drop(&mut self) {
        self.neighbours.round.get().wait_in_destructor();
    }
}

impl<P> Debug for Exchange<'_, P> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").finish_non_exhaustive()
    }
}

//! A non-blocking all-reduce of one value.

use super::comm::Comm;
use super::envelope::{Envelope, Header, contents};
use super::kernel::Fixed;
use super::request::Request;
use super::tagged::{Tagged, differing_types};
use super::{abort, library};
use std::marker::PhantomData;
use std::slice;

/// An envelope, followed by a tagged value if that is too big for it. Both start at once, as a
/// collective started inside `wait` could deadlock or match someone else's.
pub(crate) struct InFlight<T> {
    header: Header,
    envelope: Request,
    follower: Option<Request>,
    of: PhantomData<T>,
}

impl<T: Fixed> InFlight<T> {
    pub(crate) fn start(comm: &Comm, digest: u64, value: &T) -> Self {
        let fits = Envelope::<T>::ROOM > 0;
        let mut envelope = Envelope::<T>::new(digest);
        if fits {
            envelope.add(slice::from_ref(value))
        } else {
            envelope.mark_followed()
        }
        // SAFETY: each message is one element of its format, which only trusts its own label.
        unsafe {
            Self {
                header: envelope.header,
                envelope: Request::start::<Envelope<T>>(comm, |bytes| {
                    bytes.copy_from_slice(envelope.sealed())
                }),
                follower: (!fits).then(|| {
                    Request::start::<Tagged<T>>(comm, |bytes| Tagged::write(value, bytes))
                }),
                of: PhantomData,
            }
        }
    }

    pub(crate) fn is_done(&mut self) -> bool {
        self.envelope.is_done()
            && (!self.ranks_agree() || self.follower.as_mut().is_none_or(Request::is_done))
    }

    /// Waits, and writes the result to `value`. `false` on every rank if they disagree on the type.
    pub(crate) fn finish(mut self, value: &mut T) -> bool {
        let agreed = self.ranks_agree();
        // SAFETY: the ranks agree, so the result is in the envelope unless that has a follower.
        unsafe {
            match &mut self.follower {
                _ if !agreed => {}
                Some(follower) => Tagged::read(follower.wait(), value),
                None => T::unpack(contents(self.envelope.wait()), slice::from_mut(value)),
            }
        }
        agreed
    }
}

impl<T> InFlight<T> {
    /// Waits for the envelope.
    fn ranks_agree(&mut self) -> bool {
        // SAFETY: the request reduced envelopes.
        let header = unsafe { Header::of(self.envelope.wait()) };
        // A follower that other ranks did not start can be neither completed nor cancelled.
        if header != self.header && header.is_followed() {
            differing_types::<T>();
        }
        header == self.header
    }
}

impl<T> Drop for InFlight<T> {
    fn drop(&mut self) {
        if library::is_finalized() {
            return;
        }
        if self.envelope.is_active() {
            // The other ranks may be waiting for something else that this one will now never do.
            abort::if_panicking("during `immediate_all_reduce`");
        }
        self.ranks_agree();
        self.follower.as_mut().map(Request::wait);
    }
}

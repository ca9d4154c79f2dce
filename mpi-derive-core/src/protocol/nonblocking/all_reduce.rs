//! A non-blocking all-reduce: an envelope, and *followers* for values that don't fit in it.
//!
//! All start at once, as a collective started inside `wait` could deadlock or match someone else's.

use super::long_values::{FOLLOWED, Follower, cannot_recover, cut};
use crate::layout::bytes::{Buffer, Bytes};
use crate::layout::wire::Wire;
use crate::protocol::check::call::Call;
use crate::protocol::check::error::{Error, ErrorKind};
use crate::protocol::check::header::{self, Envelope, HEADER, Header};
use crate::reduce::nested::Reduce;
use crate::reduce::packing::{self, Loops, Prepend};
use crate::reduce::reducer::{Packed, Reducer, Rules};
use crate::sys::calls::nonblocking::Reduction;
use crate::sys::calls::outstanding::{Held, Outstanding, make_room};
use crate::sys::context::Access;
use crate::sys::lifecycle::abort::{Name, if_panicking};
use std::marker::PhantomData;
use std::slice;

const WHAT: &str = "the handle of a non-blocking reduction";

/// A reduction of `V`, which is one value or a `Vec` of them. Dropping it waits.
pub(crate) struct InFlight<V> {
    /// `None` on one rank.
    flight: Option<Held<Flight>>,
    /// On the heap, where MPI may be writing to it. Only taken once that is over.
    value: Option<Box<V>>,
    /// Overwrites values from an index on. The bytes must be theirs, packed on any rank.
    unpack: unsafe fn(&mut V, usize, &Bytes),
    on_one_thread: PhantomData<*const ()>,
}

struct Flight {
    method: &'static str,
    type_name: Name,
    header: Header,
    envelope: Reduction,
    /// The bytes of values in the envelope.
    carried: usize,
    followers: Vec<Follower>,
}

/// A [`Prepend`] for a derived type, which can outlive that type's borrows.
#[derive(Clone, Copy)]
struct Function(unsafe fn(&Bytes, &mut Bytes));

impl Prepend for Function {
    unsafe fn prepend(&self, earlier: &Bytes, later: &mut Bytes) {
        // SAFETY: the caller's promise.
        unsafe { self.0(earlier, later) }
    }
}

impl<T: Reduce + Wire> InFlight<T> {
    pub(crate) fn of_value(call: Call<T>, _: &Rules, value: Box<T>) -> Self {
        // SAFETY: the caller of the function vouches for the bytes.
        let unpack = |value: &mut T, _: usize, packed: &Bytes| unsafe {
            unpack_from(slice::from_mut(value), 0, packed)
        };
        InFlight::start(call, value, slice::from_mut, unpack, false)
    }

    pub(crate) fn of_vec(call: Call<T>, _: &Rules, values: Vec<T>) -> InFlight<Vec<T>> {
        // SAFETY: the caller of the function vouches for the bytes.
        let unpack = |values: &mut Vec<T>, start: usize, packed: &Bytes| unsafe {
            unpack_from(values, start, packed)
        };
        InFlight::start(call, Box::new(values), Vec::as_mut_slice, unpack, true)
    }
}

/// # Safety
///
/// `packed` must be values of `T`, packed on any rank.
unsafe fn unpack_from<T: Reduce + Wire>(values: &mut [T], start: usize, packed: &Bytes) {
    let len = packed
        .len()
        .checked_div(<Rules as Reducer<T>>::FACTS.size)
        .unwrap_or(0);
    // SAFETY: the caller's promise.
    unsafe { packing::unpack::<Rules, T>(packed, &mut values[start..][..len]) }
}

impl<V> InFlight<V> {
    /// If the values have an allocation of their own, which moving `value` does not touch, MPI may
    /// write sums straight to them.
    fn start<T: Reduce + Wire>(
        call: Call<T>,
        mut value: Box<V>,
        values_of: fn(&mut V) -> &mut [T],
        unpack: unsafe fn(&mut V, usize, &Bytes),
        has_own_allocation: bool,
    ) -> Self {
        let flight = (call.comm.size > 1).then(|| {
            make_room();
            let access = Access::take(&call.comm, call.method.name());
            let values = values_of(&mut value);
            // SAFETY: the values are only touched or freed after waiting, and leak if this is forgotten.
            let flight =
                unsafe { Flight::start(call.with_len(values.len()), values, has_own_allocation) };
            Held::reduction(access.id(), flight)
        });
        Self {
            flight,
            value: Some(value),
            unpack,
            on_one_thread: PhantomData,
        }
    }

    pub(crate) fn is_done(&mut self) -> bool {
        self.flight
            .as_ref()
            .is_none_or(|flight| flight.get(WHAT).advance(false))
    }

    /// Waits for the result. It is an error on every rank if they disagree.
    pub(crate) fn finish(mut self) -> Result<Box<V>, Error> {
        let mut flight = self.flight.as_ref().map(|flight| flight.get(WHAT));
        flight.as_mut().map(|flight| flight.advance(true));
        let mut value = self.value.take().expect("only this takes the value");
        if let Some(flight) = &mut flight {
            // SAFETY: these are results of ranks that agree on the type and the length.
            flight.results(|start, packed| unsafe { (self.unpack)(&mut value, start, packed) })?;
        }
        Ok(value)
    }
}

impl<V> Drop for InFlight<V> {
    fn drop(&mut self) {
        if let Some(flight) = self.flight.as_ref().filter(|_| self.value.is_some()) {
            let mut flight = flight.get(WHAT);
            if !flight.advance(false) {
                // The other ranks may be waiting for something else that this one will now never do.
                if_panicking(&format!("during {}", flight.method));
                flight.advance(true);
            }
        }
    }
}

impl Flight {
    /// # Safety
    ///
    /// If `may_write` is set, `values` must not be touched or freed until the flight is complete.
    unsafe fn start<T: Reduce + Wire>(call: Call<T>, values: &mut [T], may_write: bool) -> Self {
        let (comm, facts, digest) = (call.comm, <Rules as Reducer<T>>::FACTS, call.digest());
        // SAFETY: the caller of the function vouches for the bytes.
        let combiner = Function(|earlier, later| unsafe {
            Loops::<Rules, T, Packed>::of(&Rules).prepend(earlier, later)
        });
        let fits = values.len() * facts.size <= header::ROOM;
        let carried = if fits { values.len() * facts.size } else { 0 };
        // Beside bits of the type are their complements, so that joining those of two types shows.
        let type_bits = call.fingerprint >> 33;
        let header = Header {
            digest,
            notes: type_bits << 33 | (!type_bits << 33) >> 31 | if fits { 0 } else { FOLLOWED },
        };

        let mut first = Buffer::new(header::SIZE);
        first.get_mut().copy_from_slice(&Envelope::new().0);
        header.write(first.get_mut());
        packing::pack::<Rules, T>(
            if fits { values } else { &[] },
            &mut first.get_mut()[HEADER..],
        );
        // SAFETY: every first message is an envelope, and one with this digest carries our values.
        let join = move |earlier: &Bytes, later: &mut Bytes| unsafe {
            header::join(digest, Some((carried, &combiner)), earlier, later)
        };
        let envelope = Reduction::start(&comm, &Envelope::facts(facts.type_name), join, first);

        let method = call.method.name();
        // SAFETY: the combiner is that of `T`, and the rest is the caller's promise.
        let follow = |chunk| unsafe {
            Follower::start(
                &comm,
                (method, digest),
                combiner,
                (&mut *values, chunk),
                may_write,
            )
        };
        let len = if fits { 0 } else { call.len };
        Self {
            method,
            type_name: facts.type_name,
            header,
            envelope,
            carried,
            followers: cut(&comm, len, &facts).map(follow).collect(),
        }
    }

    /// Calls `unpack` with each run of packed results and the index of its first, if the ranks agree.
    fn results(&mut self, mut unpack: impl FnMut(usize, &Bytes)) -> Result<(), Error> {
        let envelope = self.envelope.advance(true).unwrap_or_default();
        // SAFETY: the request reduced envelopes.
        let header = unsafe { Header::read(envelope) };
        if header.digest != self.header.digest {
            let (kind, aspect) = match header.notes == self.header.notes {
                true => (ErrorKind::LengthMismatch, "length"),
                false => (ErrorKind::TypeMismatch, "type"),
            };
            let message = format!(
                "`immediate_all_reduce` or `immediate_all_reduce_vec`: the ranks disagree on the {aspect}; \
                 every rank must start the same reductions in the same order"
            );
            return Err(Error::new(kind, message));
        }
        unpack(0, &envelope[HEADER..][..self.carried]);
        for follower in &mut self.followers {
            follower.results(&mut unpack);
        }
        Ok(())
    }
}

impl Outstanding for Flight {
    fn advance(&mut self, block: bool) -> bool {
        let Some(envelope) = self.envelope.advance(block) else {
            return false;
        };
        // SAFETY: the request reduced envelopes.
        let header = unsafe { Header::read(envelope) };
        if header.digest != self.header.digest && header.notes & FOLLOWED != 0 {
            cannot_recover(self.method, self.type_name);
        }
        self.followers
            .iter_mut()
            .all(|follower| follower.reduction.advance(block).is_some())
    }
}

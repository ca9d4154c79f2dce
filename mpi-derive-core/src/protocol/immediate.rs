//! A non-blocking all-reduce: an envelope, and *followers* for values that don't fit in it.
//!
//! All start at once, as a collective started inside `wait` could deadlock or match someone else's.
//! So a follower is under way before the ranks know whether they agree. It is one element of MPI's,
//! behind the call's digest, which is compared before anything is combined.

use super::call::Call;
use super::envelope::{self, Envelope, HEADER, Header};
use super::error::{Error, ErrorKind};
use super::shares::chunks;
use crate::layout::bytes::{Buffer, Bytes, WORD, read_word, write_word};
use crate::layout::wire::Wire;
use crate::reduce::nested::Reduce;
use crate::reduce::packing::{self, Loops, Prepend};
use crate::reduce::reducer::{Facts, Packed, Reducer, Rules};
use crate::sys::abort::{Name, abort, if_panicking};
use crate::sys::context::Access;
use crate::sys::outstanding::{Held, Outstanding, make_room};
use crate::sys::request::{Reduction, buffer_to_send};
use std::marker::PhantomData;
use std::slice;

/// The note of a rank that has started a follower. The other notes are bits of the type's
/// fingerprint and their complements, so that joining those of two types shows.
const FOLLOWED: u64 = 1;
/// The most bytes in one follower.
const LONGEST: usize = 1 << 30;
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

struct Follower {
    reduction: Reduction,
    /// The index of its first value.
    start: usize,
    /// MPI's own sum of floats has no digest, as it can't make an invalid value.
    has_digest: bool,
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
        let fits = values.len() * facts.size <= envelope::ROOM;
        let carried = if fits { values.len() * facts.size } else { 0 };
        let type_bits = call.fingerprint >> 33;
        let header = Header {
            digest,
            notes: type_bits << 33 | (!type_bits << 33) >> 31 | if fits { 0 } else { FOLLOWED },
        };

        let mut first = Buffer::new(envelope::SIZE);
        first.get_mut().copy_from_slice(&Envelope::new().0);
        header.write(first.get_mut());
        packing::pack::<Rules, T>(
            if fits { values } else { &[] },
            &mut first.get_mut()[HEADER..],
        );
        // SAFETY: every first message is an envelope, and one with this digest carries our values.
        let join = move |earlier: &Bytes, later: &mut Bytes| unsafe {
            envelope::join(digest, Some((carried, &combiner)), earlier, later)
        };
        let envelope = Reduction::start(&comm, &Envelope::facts(facts.type_name), join, first);

        let (method, has_digest) = (call.method.name(), facts.summed.is_none());
        // SAFETY: a follower starts with a word, and if that is our digest, our values come after it.
        let fold = move |earlier: &Bytes, later: &mut Bytes| unsafe {
            if read_word(earlier, 0) != digest || read_word(later, 0) != digest {
                cannot_recover(method, facts.type_name);
            }
            combiner.prepend(&earlier[WORD..], &mut later[WORD..]);
        };
        let is_written = may_write
            && <Rules as Reducer<T>>::IS_DENSE
            && facts
                .summed
                .is_some_and(|float| align_of::<T>() >= float as usize);
        let follow = |chunk: std::ops::Range<usize>| {
            let (start, values) = (chunk.start, &mut values[chunk]);
            let offset = if has_digest { WORD } else { 0 };
            let facts = Facts {
                size: offset + values.len() * facts.size,
                ..facts
            };
            let mut sent = buffer_to_send(facts.size);
            write_word(sent.get_mut(), 0, digest);
            packing::pack::<Rules, T>(values, &mut sent.get_mut()[offset..]);
            let reduction = match is_written {
                // SAFETY: the caller's promise, and any floats are a `T`.
                true => unsafe {
                    Reduction::start_into(&comm, &facts, fold, sent, packing::native(values))
                },
                false => Reduction::start(&comm, &facts, fold, sent),
            };
            Follower {
                reduction,
                start,
                has_digest,
            }
        };
        let len = if fits { 0 } else { call.len };
        Self {
            method,
            type_name: facts.type_name,
            header,
            envelope,
            carried,
            followers: chunks(len, LONGEST / facts.size.max(1))
                .map(follow)
                .collect(),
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
            let result = follower.reduction.advance(true).unwrap_or_default();
            unpack(
                follower.start,
                &result[if follower.has_digest { WORD } else { 0 }..],
            );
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

/// A follower that other ranks did not start can be neither completed nor cancelled.
#[cold]
fn cannot_recover(method: &str, type_name: Name) -> ! {
    abort(format_args!(
        "started {method} on `{}`, but the ranks disagree on the type or the length, and MPI can't \
         take back more than {} bytes of that",
        type_name(),
        envelope::ROOM
    ))
}

//! A non-blocking all-reduce, from its start to its results.

use super::batches::{Batch, Prepend, cannot_recover, cut};
use super::envelope::{self, HAS_BATCH, IS_BATCH, VALUES};
use crate::check::call::Call;
use crate::check::error::Error;
use crate::check::header::Header;
use crate::layout::bytes::{Bytes, read};
use crate::layout::plain::Matched;
use crate::layout::wire::Wire;
use crate::reduce::nested::Reduce;
use crate::reduce::packing::{self, Combiner, Loops};
use crate::reduce::reducer::{Facts, Packed, Reducer, Rules};
use crate::sys::abort::Name;
use crate::sys::active::Active;
use crate::sys::context::Access;
use crate::sys::nonblocking::Reduction;
use crate::sys::outstanding::{Held, Origin, Outstanding, REDUCTIONS};
use crate::sys::site::Site;
use std::marker::PhantomData;
use std::slice;

/// A reduction of `V`, which is one value or a `Vec` of them. Dropping it waits.
pub(crate) struct InFlight<V> {
    /// `None` on one rank. It comes first, so that it is complete before the value is dropped.
    flight: Option<Held<Flight>>,
    /// On the heap, where MPI may be writing to it.
    value: Box<V>,
    /// Overwrites values from an index on. The bytes must be theirs, packed on any rank.
    unpack: unsafe fn(Matched, &mut V, usize, &Bytes),
    on_one_thread: PhantomData<*const ()>,
}

struct Flight {
    /// `None` once all is complete.
    origin: Option<Origin>,
    type_name: Name,
    envelope: Reduction,
    /// The bytes of values in the envelope.
    carried: usize,
    batches: Vec<Batch>,
}

impl<T: Reduce + Wire> InFlight<T> {
    pub(crate) fn of_value(call: Call<T>, _: &Rules, value: Box<T>) -> Self {
        // SAFETY: the caller of the function vouches for the bytes.
        let unpack = |_: Matched, value: &mut T, _: usize, packed: &Bytes| unsafe {
            unpack_from(slice::from_mut(value), 0, packed)
        };
        InFlight::start(call, value, slice::from_mut, unpack, false)
    }

    pub(crate) fn of_vec(call: Call<T>, _: &Rules, values: Vec<T>) -> InFlight<Vec<T>> {
        // SAFETY: the caller of the function vouches for the bytes.
        let unpack = |_: Matched, values: &mut Vec<T>, start: usize, packed: &Bytes| unsafe {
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
        unpack: unsafe fn(Matched, &mut V, usize, &Bytes),
        has_own_allocation: bool,
    ) -> Self {
        let flight = (call.comm.size > 1).then(|| {
            REDUCTIONS.make_room(call.comm.active);
            let (access, values) = (Access::take(call.comm), values_of(&mut value));
            let call = call
                .with_len(values.len())
                .with_shape(<Rules as Reducer<T>>::FACTS.shape);
            // SAFETY: the values are only touched or freed after waiting, and leak if this is forgotten.
            REDUCTIONS.hold(access.id(), unsafe {
                Flight::start(call, values, has_own_allocation)
            })
        });
        Self {
            flight,
            value,
            unpack,
            on_one_thread: PhantomData,
        }
    }

    pub(crate) fn is_done(&mut self, site: Site) -> bool {
        self.flight
            .as_ref()
            .is_none_or(|flight| flight.advance(site, false))
    }

    /// Waits for the result. It is an error on every rank if they disagree.
    pub(crate) fn finish(mut self, site: Site) -> Result<Box<V>, Error> {
        let Some(flight) = &self.flight else {
            return Ok(self.value);
        };
        flight.advance(site, true);
        let flight = flight.get();
        let envelope = flight.envelope.result();
        // SAFETY: a flight that met anything but envelopes has ended the job. Under one header, the
        // ranks have the same type and length.
        unsafe {
            if read::<Header>(envelope).is_mismatch() {
                return Err(envelope::explain(envelope));
            }
            let runs = flight.batches.iter().flat_map(Batch::results);
            for (start, packed) in runs.chain([(0, &envelope[VALUES..][..flight.carried])]) {
                (self.unpack)(Matched::assume(), &mut self.value, start, packed);
            }
        }
        drop(flight);
        Ok(self.value)
    }
}

impl Flight {
    /// # Safety
    ///
    /// If `may_write` is set, `values` must not be touched or freed until the flight is complete.
    unsafe fn start<T: Reduce + Wire>(call: Call<T>, values: &mut [T], may_write: bool) -> Self {
        let (comm, facts) = (call.comm, <Rules as Reducer<T>>::FACTS);
        comm.active.count_bytes(values.len() * facts.size);
        // SAFETY: the caller of the function vouches for the bytes.
        let prepend: Prepend = |earlier, later| unsafe {
            Loops::<Rules, T, Packed>::of(&Rules).prepend(earlier, later)
        };
        let fitting = if values.len() * facts.size <= envelope::ROOM {
            values.len()
        } else {
            0
        };
        let (carried, notes) = (
            fitting * facts.size,
            if fitting < values.len() { HAS_BATCH } else { 0 },
        );
        let mut header = Header::of(&call);
        header.notes = notes;

        let mut first = envelope::new(&call.erase(), header);
        packing::pack::<Rules, T>(&values[..fitting], &mut first.get_mut()[VALUES..]);
        // SAFETY: MPI passes what the ranks have started, and envelopes with this digest carry our values.
        let join = move |earlier: &Bytes, later: &mut Bytes| unsafe {
            let joined = envelope::join(earlier, later);
            if joined.digest == header.digest && !joined.is_mismatch() {
                prepend(
                    &earlier[VALUES..][..carried],
                    &mut later[VALUES..][..carried],
                );
            }
        };
        let of_envelopes = Facts {
            size: envelope::SIZE,
            commutative: false,
            summed: None,
            ..facts
        };
        let envelope = Reduction::start(&comm, &of_envelopes, join, first);

        let chunks = cut(&comm, values.len() - fitting, &facts);
        // SAFETY: the function is that of `T`, and the rest is the caller's promise.
        let batches = chunks.map(|chunk| unsafe {
            Batch::start(
                &comm,
                header.digest,
                prepend,
                (&mut *values, chunk),
                may_write,
            )
        });
        Self {
            origin: Some(Origin::of(comm.active)),
            type_name: facts.type_name,
            envelope,
            carried,
            batches: batches.collect(),
        }
    }
}

impl Outstanding for Flight {
    fn origin(&self) -> Option<Origin> {
        self.origin
    }

    fn advance(&mut self, active: &Active, block: bool) -> bool {
        if let Some(origin) = self.origin
            && self.envelope.advance(active, block)
        {
            let envelope = self.envelope.result();
            // SAFETY: every message starts with a header, which says whether all were envelopes.
            unsafe {
                let header = read::<Header>(envelope);
                if header.digest == 0 && header.notes & (HAS_BATCH | IS_BATCH) != 0 {
                    cannot_recover(
                        origin.site,
                        self.type_name,
                        (header.notes & IS_BATCH == 0).then(|| envelope::explain(envelope)),
                    );
                }
            }
            self.origin.take_if(|_| {
                self.batches
                    .iter_mut()
                    .all(|batch| batch.reduction.advance(active, block))
            });
        }
        self.origin.is_none()
    }
}

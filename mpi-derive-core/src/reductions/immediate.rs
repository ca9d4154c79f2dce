//! `immediate_all_reduce` and `immediate_all_reduce_vec`, on `MPI_Iallreduce`.
//!
//! The ranks can't compare their calls first, as that would wait. So whatever a rank starts must be safe
//! whatever the others start.
//!
//! 1. It starts an [`Envelope`], with the values if they are few. The type's
//!    [operation](super::operator) only combines values under equal headers.
//! 2. Values that don't fit go in further reductions, the [batches](super::batches). All start at once, as
//!    a collective started inside `wait` could deadlock or match someone else's.
//! 3. `wait` reads the envelope. If the ranks agree, it unpacks the results. If not, that is an error on
//!    every rank, or the end of the job if some rank has started a batch, which MPI can't take back.

use super::batches::{self, Batch, Values};
use super::one_value::{boxed_clone, unboxed};
use super::operator::OnBlocks;
use crate::check::call::Call;
use crate::check::envelope::{self, Envelope};
use crate::check::error::Error;
use crate::check::header::{HAS_BATCH, Header, IS_IMMEDIATE};
use crate::layout::bytes::Bytes;
use crate::layout::wire::Wire;
use crate::packed::buffer::Buffer;
use crate::packed::reducer::Reducer;
use crate::reduce::nested::Reduce;
use crate::runtime::active::Active;
use crate::runtime::background::handle::Handle;
use crate::runtime::background::list::REDUCTIONS;
use crate::runtime::background::work::Work;
use crate::runtime::context::Access;
use crate::runtime::request::ToTest;
use crate::sys::site::Site;
use std::borrow::BorrowMut;
use std::fmt::{self, Debug, Formatter};
use std::slice;

/// An all-reduce under way, from [`immediate_all_reduce`](crate::Collectives::immediate_all_reduce)
/// or [`immediate_all_reduce_vec`](crate::Collectives::immediate_all_reduce_vec).
///
/// *Needs the feature `collectives`.*
///
/// It owns its buffer. Dropping it waits for the other ranks and discards the result, but under
/// [`run`](crate::run) only [for a while](crate::manual::faults#one-ranks-failure). What is left, or
/// forgotten, is completed at finalization.
#[must_use = "dropping this waits for the reduction and discards its result"]
pub struct Pending<T> {
    /// The reduction under way. `None` on one rank, where the value is the result.
    running: Option<Handle<RunningReduction>>,
    /// The value that gets the results. It is on the heap, as it may be too large to move about on the stack.
    value: Box<T>,
    /// Overwrites the values from an index on. The bytes must be packed values of their type, from any rank.
    unpack: unsafe fn(&mut T, usize, &Bytes),
    /// Puts back the allocation that a batch has taken over.
    restore: unsafe fn(&mut T, Buffer),
}

struct RunningReduction {
    envelope: Envelope,
    batches: Vec<Batch>,
}

pub(crate) fn of_value<T: Reduce + Wire + Clone>(
    call: Call<T>,
    _: &Reducer<T>,
    value: &T,
) -> Pending<T> {
    let value = boxed_clone(&call, value);
    Pending {
        running: start(call, Values::One(&*value)),
        value,
        restore: |_, _| (),
        // SAFETY: `wait` only passes bytes that are packed values of this type.
        unpack: |value, start, packed| unsafe { unpack(slice::from_mut(value), start, packed) },
    }
}

pub(crate) fn of_vec<T: Reduce + Wire>(
    call: Call<T>,
    _: &Reducer<T>,
    mut values: Vec<T>,
) -> Pending<Vec<T>> {
    Pending {
        running: start(call, Values::Many(&mut values)),
        value: Box::new(values),
        unpack: unpack::<T, Vec<T>>,
        // SAFETY: the buffer was this `Vec`, whose values are all floats, and only floats were written to it.
        restore: |values, buffer| *values = unsafe { buffer.into_vec() },
    }
}

/// # Safety
///
/// `packed` must be values of `T`, packed on any rank.
unsafe fn unpack<T: Reduce + Wire, V: BorrowMut<[T]> + ?Sized>(
    values: &mut V,
    start: usize,
    packed: &Bytes,
) {
    let len = Reducer::<T>::OWN.how_many(packed);
    // SAFETY: the caller has promised that the bytes are packed `T`s, and the slice has as many values as they do.
    unsafe { Reducer::OWN.unpack(packed, &mut values.borrow_mut()[start..][..len]) }
}

fn start<T: Reduce + Wire>(call: Call<T>, all: Values<T>) -> Option<Handle<RunningReduction>> {
    let values = all.get();
    let (active, facts) = (call.comm.active, Reducer::<T>::OWN.facts());
    active.count_bytes(values.len() * facts.size);
    if call.comm.size == 1 {
        return None;
    }
    // Reductions only move inside MPI's calls, and each unfinished one makes those calls slower. So give them a
    // turn now.
    REDUCTIONS.test_newest(active);
    REDUCTIONS.make_room(active);
    let mut access = Access::take(&call.comm);
    let call = call.with_len(values.len()).with_shape(facts.shape);
    let has_batch = values.len() * facts.size > envelope::ROOM;
    let (carried, notes) = if has_batch {
        (&[][..], IS_IMMEDIATE | HAS_BATCH)
    } else {
        (values, IS_IMMEDIATE)
    };
    let operation = OnBlocks::<T>::operation(active.site, Header::of(&call), false);
    let pack = |room: &mut Bytes| Reducer::OWN.pack(carried, room);
    // SAFETY: the operation joins envelopes, and only combines values of its own type (I13). The envelope goes on
    // the list `REDUCTIONS`. If the user frees the communicator, that list keeps it alive or waits for the envelope
    // (I5).
    let envelope = unsafe {
        Envelope::start(
            call.erase(),
            &mut access,
            notes,
            operation,
            carried.len() * facts.size,
            pack,
        )
    };
    let batches = if has_batch {
        batches::start(call, all)
    } else {
        Vec::new()
    };
    let running = RunningReduction { envelope, batches };
    Some(REDUCTIONS.add(active, access.id(), running))
}

impl Work for RunningReduction {
    fn is_done(&mut self, active: &Active) -> bool {
        if !self.envelope.is_done(active) {
            return false;
        }
        let is_done = (self.batches.iter_mut()).all(|batch| batch.reduction.is_done(active));
        // The envelope has shown that every rank has started its batches.
        active.describe_wait(|waiting_for| waiting_for.may_end |= !is_done);
        is_done
    }

    fn describe_wait(&self, active: &Active) {
        self.envelope.describe_wait(active);
    }

    fn first_requests(&mut self) -> Option<ToTest<'_>> {
        Some(self.envelope.requests())
    }
}

impl<T> Pending<T> {
    /// Whether [`wait`](Self::wait) would return at once. It also lets MPI make progress.
    #[track_caller]
    pub fn test(&mut self) -> bool {
        let site = Site::here("`test`");
        self.running
            .as_ref()
            .is_none_or(|running| running.get().test(site))
    }

    /// Blocks until the result is there.
    ///
    /// # Errors
    ///
    /// On every rank, if they started it from different lines, or passed different types or lengths.
    /// With those two, MPI can't recover if a rank has more than 240 reduced bytes, and the job ends
    /// with a message instead.
    #[track_caller]
    pub fn wait(mut self) -> Result<T, Error> {
        if let Some(mut running) = self.running.as_ref().map(Handle::get) {
            running.wait(Site::here("`wait`"));
            let RunningReduction { envelope, batches } = &mut running.work;
            let carried = (0, envelope.values()?);
            if let Some(buffer) = batches.last_mut().and_then(Batch::take_values) {
                // SAFETY: the batch took the buffer from this value.
                unsafe { (self.restore)(&mut self.value, buffer) };
            }
            for (start, packed) in batches.iter().flat_map(Batch::results).chain([carried]) {
                // SAFETY: the envelope is no mismatch, so all ranks have this type and length (I10).
                unsafe { (self.unpack)(&mut self.value, start, packed) };
            }
        }
        unboxed(self.value)
    }
}

impl<T> Debug for Pending<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}

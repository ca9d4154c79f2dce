//! The one path of the blocking fixed-size reductions: check, pack, call MPI, unpack.

use super::call::Call;
use super::error::{Error, ErrorKind};
use super::items::Items;
use crate::reducers::arg::ArgMin;
use crate::runtime::comm::Comm;
use crate::runtime::envelope::Envelope;
use crate::runtime::kernel::{Fixed, Format, Images, Packings, images};
use crate::runtime::reducing::Flow;
use crate::runtime::scratch::{ON_STACK, with_scratch};
use crate::runtime::tagged::Tagged;
use std::slice;

/// The most bytes of a slice that one MPI call covers. It bounds our buffers and MPI's.
pub(super) const CHUNK: usize = 1 << 21;
/// Packing passes over a chunk twice, so it takes less, to find it in the cache the second time.
const PACKED_CHUNK: usize = 1 << 18;

/// Reduces a clone of `value`. On the ranks that get no result, it stays as it is.
#[inline]
pub(super) fn reduce_value<T: Fixed + Clone>(
    call: Call,
    flow: Flow,
    value: &T,
) -> Result<T, Error> {
    let mut result = value.clone();
    if Tagged::<T>::SIZE > ON_STACK {
        // Next to a value this big, the check costs little.
        reduce_items(call, flow, slice::from_mut(&mut result))?;
    } else {
        if cfg!(debug_assertions) {
            call.agree()?
        } else {
            call.check_root()?
        }
        Tagged::reduce(&call.comm, flow, &mut result);
    }
    Ok(result)
}

/// Reduces `items` in place. On the ranks that get no result, they stay as they are.
#[inline]
pub(super) fn reduce_items<T: Fixed>(
    mut call: Call,
    flow: Flow,
    items: &mut (impl Items<T> + ?Sized),
) -> Result<(), Error> {
    let len = items.len();
    call.len = len;
    // The check is an all-reduce, so a short slice that needs no more than that goes with it.
    let carried = len <= Envelope::<T>::ROOM && matches!(flow, Flow::All | Flow::To(_));
    let mut envelope = Envelope::<T>::new(call.digest());
    if carried {
        items.for_runs(0..len, |_, run| envelope.add(run));
    }
    let packings = call.conclude(envelope.exchange(&call.comm))?;
    if carried && flow.reaches(&call.comm) {
        // SAFETY: the ranks agree, so these are `len` packings of `T`.
        items.for_runs(0..len, |place, run| unsafe {
            T::unpack(&packings[place * T::PACKED..], run)
        });
    } else if !carried && T::PACKED > 0 && call.comm.size > 1 {
        // SAFETY: the ranks agree on the method and the root, hence the flow, and on `T` and `len`.
        unsafe { reduce_chunks(&call.comm, flow, items) };
    }
    Ok(())
}

/// # Safety
///
/// Every rank must pass the same flow, type, kind of items and length. `T::PACKED` must not be 0.
unsafe fn reduce_chunks<T: Fixed>(comm: &Comm, flow: Flow, items: &mut (impl Items<T> + ?Sized)) {
    // Sending some padding along is cheaper than two more passes over the data.
    let as_it_is = const { T::__PLAN.node.complete && size_of::<T>() <= 2 * T::PACKED };
    if let Some(values) = items.as_slice().filter(|_| as_it_is) {
        for chunk in values.chunks_mut((CHUNK / size_of::<T>()).max(1)) {
            // SAFETY: every field is reduced, so each image that comes back is a whole value.
            unsafe { comm.reduce::<Images<T>>(flow, images(chunk)) };
        }
        return;
    }
    let len = items.len();
    let per_chunk = (PACKED_CHUNK / T::PACKED)
        .min(CHUNK / size_of::<T>())
        .max(1);
    with_scratch(len.min(per_chunk) * T::PACKED, |scratch| {
        for start in (0..len).step_by(per_chunk) {
            let range = start..len.min(start + per_chunk);
            let packings = &mut scratch[..range.len() * T::PACKED];
            items.for_runs(range.clone(), |place, run| {
                T::pack(run, &mut packings[place * T::PACKED..])
            });
            // SAFETY: every rank reduces as many packings of `T`, and those are what comes back.
            unsafe {
                comm.reduce::<Packings<T>>(flow, packings);
                if flow.reaches(comm) {
                    items.for_runs(range, |place, run| {
                        T::unpack(&packings[place * T::PACKED..], run)
                    });
                }
            }
        }
    });
}

/// Collective. If any rank has a `problem`, all get the error of the lowest such rank.
pub(super) fn share_problem(
    call: &Call,
    kind: ErrorKind,
    problem: Option<&str>,
) -> Result<(), Error> {
    let mut first = ArgMin {
        value: problem.is_none(),
        index: call.comm.rank,
    };
    Tagged::reduce(&call.comm, Flow::All, &mut first);
    let ArgMin {
        value: all_is_well,
        index: rank,
    } = first;
    if all_is_well {
        return Ok(());
    }
    let problem = call.comm.broadcast_text(rank, problem.unwrap_or_default());
    Err(call.error(kind, format_args!("rank {rank} {problem}")))
}

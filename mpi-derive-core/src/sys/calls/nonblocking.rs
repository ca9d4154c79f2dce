//! Non-blocking collectives.

use super::point_to_point::advance;
use crate::layout::bytes::{Buffer, Bytes};
use crate::reduce::reducer::Facts;
use crate::sys::comm::communicator::Comm;
use crate::sys::handles::callback::{Fold, Kernel};
use crate::sys::handles::datatype::{Shared, count, lock, source, target};
use crate::sys::lifecycle::state::Family;
use mpi::ffi::{self, MPI_Request};
use std::mem::ManuallyDrop;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

/// The last few buffers of about this many bytes. Freeing them along with MPI's own would have
/// `malloc` return all to the system, and fault them in again at every step.
static SPARE: Mutex<Vec<Buffer>> = Mutex::new(Vec::new());
const SPARED: RangeInclusive<usize> = 32 << 10..=1 << 20;
const MOST_SPARED: usize = 8;

/// Room for what a [`Reduction`] sends or gets.
pub(crate) fn spare_buffer(len: usize) -> Buffer {
    let spare = SPARED.contains(&len).then(|| lock(&SPARE).pop());
    let mut buffer = spare.flatten().unwrap_or_default();
    buffer.reset(len);
    buffer
}

fn give_back(buffer: Buffer) {
    if SPARED.contains(&buffer.get().len()) {
        let mut spare = lock(&SPARE);
        spare.truncate(MOST_SPARED - 1);
        spare.push(buffer);
    }
}

impl Comm<'_> {
    /// Whether MPI may write all of a long message to a buffer that is too short, before it reports
    /// that. Open MPI does, if the datatypes at both ends are contiguous.
    pub(crate) fn overruns(&self) -> bool {
        self.library.family != Family::Mpich
    }
}

/// An `MPI_Iallreduce` that owns what MPI uses. If it is never completed, that leaks.
pub(crate) struct Reduction {
    active: Option<ManuallyDrop<Active>>,
    result: ManuallyDrop<Buffer>,
}

struct Active {
    request: Shared<MPI_Request>,
    sent: Buffer,
    _kernel: Kernel<'static>,
    _fold: Shared<Arc<Fold<'static>>>,
}

impl Reduction {
    /// Reduces the values in `sent`, into a buffer of its own.
    pub(crate) fn start(
        comm: &Comm,
        facts: &Facts,
        fold: impl Fn(&Bytes, &mut Bytes) + Send + Sync + 'static,
        sent: Buffer,
    ) -> Self {
        let mut result = spare_buffer(sent.get().len());
        // SAFETY: the buffer is on the heap, and is not read or freed while the request is active.
        let mut started = unsafe { Self::start_into(comm, facts, fold, sent, result.get_mut()) };
        *started.result = result;
        started
    }

    /// As [`Self::start`], into `result`, for values that are `summed`.
    ///
    /// # Safety
    ///
    /// `result` must not be touched or freed until the reduction is complete.
    pub(crate) unsafe fn sum_into(
        comm: &Comm,
        facts: &Facts,
        sent: Buffer,
        result: &mut Bytes,
    ) -> Self {
        assert!(facts.summed.is_some());
        // SAFETY: the caller's promise.
        unsafe { Self::start_into(comm, facts, |_, _| (), sent, result) }
    }

    /// # Safety
    ///
    /// As for [`Self::sum_into`].
    unsafe fn start_into(
        comm: &Comm,
        facts: &Facts,
        fold: impl Fn(&Bytes, &mut Bytes) + Send + Sync + 'static,
        sent: Buffer,
        result: &mut Bytes,
    ) -> Self {
        assert_eq!(sent.get().len(), result.len());
        let fold = Arc::new(fold);
        // SAFETY: `Active` keeps the function and `sent` on the heap until the request is complete.
        // Never in place, for which Open MPI has only its slowest algorithm.
        unsafe {
            let kernel = Kernel::of(
                facts,
                comm.overruns(),
                &*(Arc::as_ptr(&fold) as *const Fold<'static>),
            );
            let (datatype, op) = (kernel.datatype.0, kernel.operation.0);
            let (len, mut request) = (count(result.len() / kernel.unit), ffi::RSMPI_REQUEST_NULL);
            call!(MPI_Iallreduce(
                source(sent.get()),
                target(result),
                len,
                datatype,
                op,
                comm.raw,
                &mut request
            ));
            let active = Active {
                request: Shared(request),
                sent,
                _kernel: kernel,
                _fold: Shared(fold),
            };
            Self {
                active: Some(ManuallyDrop::new(active)),
                result: ManuallyDrop::default(),
            }
        }
    }

    /// The result in the reduction's own buffer, once it is complete. If `block` is set, it waits.
    pub(crate) fn advance(&mut self, block: bool) -> Option<&Bytes> {
        // SAFETY: the request's buffers are there for as long as it is active.
        let done = self
            .active
            .take_if(|active| unsafe { advance(&mut active.request.0, block) });
        if let Some(Active { sent, .. }) = done.map(ManuallyDrop::into_inner) {
            give_back(sent);
        }
        self.active.is_none().then(|| self.result.get())
    }
}

impl Drop for Reduction {
    fn drop(&mut self) {
        if self.active.is_none() {
            give_back(std::mem::take(&mut *self.result));
        }
    }
}

/// An `MPI_Ibarrier`.
pub(crate) struct Barrier(MPI_Request);

impl Barrier {
    pub(crate) fn start(comm: &Comm) -> Self {
        // SAFETY: the call has no buffer.
        unsafe {
            let mut request = ffi::RSMPI_REQUEST_NULL;
            call!(MPI_Ibarrier(comm.raw, &mut request));
            Self(request)
        }
    }

    /// Whether every rank has started it. If `block` is set, it waits for that.
    pub(crate) fn advance(&mut self, block: bool) -> bool {
        // SAFETY: the request has no buffer.
        unsafe { advance(&mut self.0, block) }
    }
}

//! Non-blocking collectives.

use super::active::Active;
use super::comm::Comm;
use super::handles::callback::{Fold, Kernel};
use super::handles::datatype::{count, source, target};
use super::raw_request::Request;
use super::state::{Family, lock};
use crate::layout::bytes::{Buffer, Bytes};
use crate::reduce::reducer::Facts;
use std::mem::ManuallyDrop;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

/// The last few buffers of about this many bytes. Freeing them along with MPI's own would have
/// `malloc` return all to the system, and fault them in again at every step: on MPICH, a reduction of
/// 1e5 doubles takes four times as long without these.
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
        self.active.library.family != Family::Mpich
    }
}

/// An `MPI_Iallreduce` that owns what MPI uses. If it is never completed, that leaks.
pub(crate) struct Reduction {
    request: Request,
    lent: Option<ManuallyDrop<Lent>>,
    result: ManuallyDrop<Buffer>,
}

/// What MPI uses until the request is complete.
struct Lent {
    sent: Buffer,
    _kernel: Kernel<'static>,
    _fold: Arc<dyn Send + Sync>,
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

    /// As [`Self::start`], into `result`.
    ///
    /// # Safety
    ///
    /// `result` must not be touched or freed until the reduction is complete.
    pub(crate) unsafe fn start_into(
        comm: &Comm,
        facts: &Facts,
        fold: impl Fn(&Bytes, &mut Bytes) + Send + Sync + 'static,
        sent: Buffer,
        result: &mut Bytes,
    ) -> Self {
        assert_eq!(sent.get().len(), result.len());
        let fold = Arc::new(fold);
        // SAFETY: `Lent` keeps the function and `sent` on the heap until the request is complete.
        // Never in place, for which Open MPI has only its slowest algorithm.
        unsafe {
            let kernel = Kernel::new(
                comm.active,
                facts,
                comm.overruns(),
                &*(Arc::as_ptr(&fold) as *const Fold<'static>),
            );
            let (datatype, op, len) = (
                kernel.datatype.0,
                kernel.operation.0,
                count(result.len() / kernel.unit),
            );
            let (send, receive) = (source(sent.get()), target(result));
            Self {
                request: Request::start(None, |request| {
                    call!(MPI_Iallreduce(
                        send, receive, len, datatype, op, comm.raw, request
                    ))
                }),
                lent: Some(ManuallyDrop::new(Lent {
                    sent,
                    _kernel: kernel,
                    _fold: fold,
                })),
                result: ManuallyDrop::default(),
            }
        }
    }

    /// Whether it is complete, after waiting for that if `block` is set.
    pub(crate) fn advance(&mut self, active: &Active, block: bool) -> bool {
        let is_done = self.request.advance(active, block);
        if let Some(lent) = self.lent.take_if(|_| is_done) {
            give_back(ManuallyDrop::into_inner(lent).sent);
        }
        is_done
    }

    /// What is in the reduction's own buffer. It must be complete.
    pub(crate) fn result(&self) -> &Bytes {
        assert!(self.lent.is_none());
        self.result.get()
    }
}

impl Drop for Reduction {
    fn drop(&mut self) {
        if self.lent.is_none() {
            give_back(std::mem::take(&mut *self.result));
        }
    }
}

impl Comm<'_> {
    /// Starts an `MPI_Ibarrier`.
    pub(crate) fn start_barrier(&self) -> Request {
        // SAFETY: the call has no buffer.
        unsafe { Request::start(None, |request| call!(MPI_Ibarrier(self.raw, request))) }
    }
}

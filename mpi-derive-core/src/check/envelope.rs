//! The check on the user's own communicator, as an `MPI_Iallreduce` of one *envelope*.
//!
//! An envelope starts a non-blocking reduction, and a blocking call that has no channel yet. It has one size for
//! all calls and types, so the ranks' envelopes meet whichever calls they make.
//!
//! An envelope is a header, the [`Identity`] of the lowest rank so far, and room for a few values. Once
//! ranks disagree, the values give way to a second identity, which differs from the first.

use super::call::Call;
use super::error::Error;
use super::header::{HAS_BATCH, HEADER, Header, IS_BATCH, IS_IMMEDIATE};
use super::identity::Identity;
use super::mismatch;
use crate::layout::bytes::Bytes;
use crate::layout::shape::RawDatatype;
use crate::packed::buffer::Buffer;
use crate::packed::bytes::{read, write};
use crate::runtime::active::Active;
use crate::runtime::arguments::block;
use crate::runtime::context::Access;
use crate::runtime::members::Envelopes;
use crate::runtime::owned::Owned;
use crate::runtime::request::ToTest;
use crate::sys::abort::abort;
use crate::sys::handles::callback::{Operator, create_operation};
use crate::sys::handles::datatype::OperationHandle;
use crate::sys::site::Site;
use std::slice;
use std::sync::{Arc, OnceLock};

/// The most bytes of values in an envelope.
pub(crate) const ROOM: usize = 240;
/// The offset of the values in an envelope.
pub(crate) const VALUES: usize = HEADER + size_of::<Identity>();
pub(crate) const SIZE: usize = VALUES + size_of::<Identity>();

/// An envelope on its way.
pub(crate) struct Envelope {
    reduction: Owned<[Buffer; 2]>,
    /// The ledger's record of this communicator's envelopes. `None` once the envelope has come back, or if the
    /// ledger is off.
    series: Option<Arc<Envelopes>>,
    site: Site,
}

impl Envelope {
    /// Starts an envelope whose header has these `notes`, with `len` bytes of values that `pack` writes.
    ///
    /// # Safety
    ///
    /// The operation must [`join`] envelopes in rank order, and be sound on any other message of ours. MPI
    /// must keep the communicator until the envelope is complete.
    pub(crate) unsafe fn start(
        call: Call,
        access: &mut Access,
        notes: u8,
        operation: OperationHandle,
        len: usize,
        pack: impl FnOnce(&mut Bytes),
    ) -> Self {
        let (mut sent, identity) = (Buffer::new(SIZE), Identity::of(&call));
        write(
            sent.get_mut(),
            &Header {
                notes,
                ..identity.header.with_len(len)
            },
        );
        write(&mut sent.get_mut()[HEADER..], &[identity; 2]);
        pack(&mut sent.get_mut()[VALUES..][..len]);
        let (datatype, buffers) = (block(call.comm.active, SIZE), [sent, Buffer::new(SIZE)]);
        assert_eq!(datatype.1, SIZE);
        let series = access.envelopes(&call.comm);
        if let Some(series) = &series {
            series.tally.start();
        }
        Self {
            // SAFETY: `block` gives the size of its datatype, and the caller has promised that the operation is
            // sound on whatever other ranks start (I13).
            reduction: unsafe { Owned::all_reduce(&call.comm, datatype, operation, buffers, SIZE) },
            series,
            site: call.comm.active.site,
        }
    }

    pub(crate) fn requests(&mut self) -> ToTest<'_> {
        self.reduction.requests()
    }

    /// Whether the envelope has come back. Ends the job if the ranks' batches don't match.
    pub(crate) fn is_done(&mut self, active: &Active) -> bool {
        let header = self.reduction.is_done(active).then(|| self.header());
        if let Some(Header {
            digest: 0, notes, ..
        }) = header
            && notes & (HAS_BATCH | IS_BATCH) != 0
        {
            cannot_recover(self.site, self.values().err());
        }
        if header.is_none() {
            self.describe_wait(active);
        } else if let Some(series) = self.series.take() {
            series.tally.complete();
        }
        header.is_some()
    }

    /// Called by a wait's condition, to say that it is waiting for this envelope.
    #[inline]
    pub(crate) fn describe_wait(&self, active: &Active) {
        match &self.series {
            Some(series) => series.describe_wait(active),
            None => active.describe_wait(|waiting_for| waiting_for.may_end = true),
        }
    }

    fn header(&self) -> Header {
        // SAFETY: every message that can meet an envelope starts with a header, or is all floats (I13).
        unsafe { read(self.reduction.get()[1].get()) }
    }

    /// The joined values of an envelope that has come back, or the error of ranks that disagree.
    pub(crate) fn values(&self) -> Result<&Bytes, Error> {
        let (header, bytes) = (self.header(), self.reduction.get()[1].get());
        if header.notes & IS_BATCH != 0 {
            cannot_recover(self.site, None);
        } else if header.is_mismatch() {
            // SAFETY: no batch has met this envelope, so all ranks have started envelopes (I13). When those differ,
            // `join` leaves two identities.
            let callers: [Identity; 2] = unsafe { read(&bytes[HEADER..]) };
            return Err(mismatch::explain(&callers));
        }
        Ok(&bytes[VALUES..][..header.len as usize])
    }
}

/// Waits until every rank is in some blocking call on this communicator. The calls may still differ.
pub(super) fn meet(call: Call, access: &mut Access) -> Result<(), Error> {
    struct WithoutValues;

    impl Operator for WithoutValues {
        unsafe fn apply(earlier: *const u8, later: *mut u8, len: usize, _: RawDatatype) {
            if len > 0 {
                // SAFETY: the operation is only used on the datatype of one envelope, so the buffer has `SIZE` bytes.
                let earlier = unsafe { slice::from_raw_parts(earlier.cast(), SIZE) };
                // SAFETY: likewise, and the two buffers are separate (I7).
                let later = unsafe { slice::from_raw_parts_mut(later.cast(), SIZE) };
                // SAFETY: only an envelope or a batch can meet an envelope (I13).
                unsafe { join(earlier, later) };
            }
        }
    }

    static OPERATION: OnceLock<OperationHandle> = OnceLock::new();
    let operation = *OPERATION.get_or_init(|| create_operation::<WithoutValues>(false));
    // SAFETY: the operation only joins, so the values of a rank in another call are never read (I13). We wait for
    // the envelope while the communicator is borrowed (I5).
    let mut envelope = unsafe { Envelope::start(call, access, 0, operation, 0, |_| ()) };
    call.comm.active.wait(|| envelope.is_done(call.comm.active));
    match envelope.header().notes & IS_IMMEDIATE {
        0 => Ok(()),
        _ => envelope.values().map(drop),
    }
}

/// Joins the headers and the identities of two messages of one length, into the later message. It leaves their
/// values alone, and gives the joined header.
///
/// # Safety
///
/// Each message must be an envelope or a block of a batch, or the start of one.
pub(crate) unsafe fn join(earlier: &Bytes, later: &mut Bytes) -> Header {
    // SAFETY: an envelope and a block of a batch both start with a header (I13).
    let [first, second] = [earlier, later].map(|bytes| unsafe { read::<Header>(bytes) });
    let joined = first.join(second);
    write(later, &joined);
    if joined.notes & IS_BATCH != 0 || later.len() != SIZE {
        return joined;
    }
    // SAFETY: neither message is a batch, so each is an envelope, with an identity after its header.
    let [own, other] = [earlier, later].map(|bytes| unsafe { read::<Identity>(&bytes[HEADER..]) });
    if first.is_mismatch() {
        later[VALUES..].copy_from_slice(&earlier[VALUES..]);
    } else if joined.is_mismatch()
        && (!second.is_mismatch() || own.header.join(other.header).is_mismatch())
    {
        write(&mut later[VALUES..], &other);
    }
    write(&mut later[HEADER..], &own);
    joined
}

/// Ends the job. A batch that other ranks did not start can be neither completed nor cancelled.
#[cold]
pub(crate) fn cannot_recover(site: Site, details: Option<Error>) -> ! {
    abort(format_args!(
        "started {site}, but the ranks disagree on the type or the length, and MPI can't take back \
         more than {ROOM} bytes of a non-blocking reduction{}",
        details.map_or(String::new(), |error| format!("\n  {error}"))
    ))
}

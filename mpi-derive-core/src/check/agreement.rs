//! The check that starts every blocking collective, and the proof that it passed.

use super::call::Call;
use super::error::{Error, ErrorKind, Problem};
use super::header::{HEADER, Header, NO_PAYLOAD, PROBLEM};
use super::identity::Identity;
use super::payload::{Joining, Payload};
use super::{envelope, mismatch, routes};
use crate::layout::bytes::Bytes;
use crate::packed::proofs::Matched;
use crate::runtime::context::Access;
use std::fmt::Display;

pub(crate) const NO_COMMUNICATOR: &str = "this needs a private communicator, and MPI has none left (MPICH has about 2,000); drop some communicators or halos";

/// Proves that every rank is making this call, on `T` and with the same arguments. Only the check makes one.
pub(crate) struct Agreed<'a, T> {
    pub(crate) call: Call<'a, T>,
    pub(crate) access: Access<'a>,
    has_payload: bool,
}

impl<'a, T> Call<'a, T> {
    /// Checks that all ranks are making this call, and that its root exists. If any rank passes a `problem`, all
    /// get the error of the lowest such rank.
    pub(crate) fn agree(self, problem: Option<Problem>) -> Result<Agreed<'a, T>, Error> {
        self.check(self.open()?, problem, Payload::Nothing)
    }

    /// Takes the communicator for this call. The caller may then write to its slot, after the place of the header.
    /// A check without a payload posts what was written there.
    #[inline(always)]
    pub(crate) fn open(&self) -> Result<Access<'a>, Error> {
        let mut access = Access::take(&self.comm);
        if access.needs_set_up() {
            set_up(&mut access, self.erase())?;
        }
        access.count(1, 0);
        Ok(access)
    }

    /// As [`Self::agree`] with a `payload`, for a call that is [open](Self::open).
    #[inline(always)]
    pub(crate) fn check(
        &self,
        mut access: Access<'a>,
        problem: Option<Problem>,
        payload: Payload,
    ) -> Result<Agreed<'a, T>, Error> {
        let has_payload = check(&mut access, self, problem, payload)?;
        self.comm.active.note_meeting();
        Ok(Agreed {
            call: self.without_steps(),
            access,
            has_payload,
        })
    }
}

impl<T> Agreed<'_, T> {
    /// The proof that other ranks' bytes may be read as values.
    #[inline]
    pub(crate) fn matched(&self) -> Matched {
        // SAFETY: only a check that has passed makes an `Agreed`, and its digest covers the type (I10).
        unsafe { Matched::assume() }
    }

    /// The joined payload of the check. `None` on every rank if the payload was too long to travel with it.
    #[inline(always)]
    pub(crate) fn payload(&mut self) -> Option<&Bytes> {
        if !self.has_payload {
            return None;
        }
        Some(&self.access.resources()?.buffers[0].get()[HEADER..])
    }

    /// Collective: a further check within the call. If any rank passes a `problem`, all get the error of the lowest
    /// such rank.
    pub(crate) fn share(&mut self, problem: Option<Problem>) -> Result<(), Error> {
        self.has_payload = false;
        check(&mut self.access, &self.call, problem, Payload::Nothing).map(drop)
    }
}

/// `all_ok`, which is a check and nothing else.
pub(crate) fn all_ok<T>(call: Call<()>, result: Result<T, impl Display>) -> Result<T, Error> {
    let describe = |error| Problem::new(ErrorKind::Failed, format_args!("failed: {error}"));
    call.agree(call.guard(|| result.as_ref().err().map(describe)))?;
    Ok(result
        .ok()
        .expect("the check fails on a rank that has a problem"))
}

#[cold]
fn set_up(access: &mut Access, call: Call) -> Result<(), Error> {
    if !access.has_channel() {
        envelope::meet(call, access)?;
    }
    let none_left = || call.error(ErrorKind::TooManyCommunicators, NO_COMMUNICATOR);
    // SAFETY: the ranks have counted the same calls and bytes, so each sets up at the start of this call (I9).
    unsafe { access.set_up(&call.comm) }.ok_or_else(none_left)
}

/// Makes the check, and says whether the payloads have come with it.
#[inline(always)]
fn check<T>(
    access: &mut Access,
    call: &Call<T>,
    problem: Option<Problem>,
    payload: Payload,
) -> Result<bool, Error> {
    let is_empty = matches!(payload, Payload::Nothing) || call.comm.size == 1;
    let mut own = Header::of(call);
    own.notes |= if problem.is_some() { PROBLEM } else { 0 };
    own.notes |= if is_empty { NO_PAYLOAD } else { 0 };
    let checks = access.checks();
    checks.start();
    let all = match access.slots().filter(|slots| is_empty && slots.is_flat()) {
        Some(slots) => routes::headers_among_few(&call.comm, slots, own),
        None if call.comm.size == 1 => own,
        None => {
            // SAFETY: who sends to whom in a check never depends on the call, so any rank's check is in step with it (I9).
            let (channel, resources) = unsafe { access.channel_and_resources() };
            let mut joining = Joining::new(own, payload);
            routes::join_all(&channel, resources, &mut joining);
            joining.header
        }
    };
    checks.complete();
    if all.is_mismatch() || call.invalid_root().is_some() || all.notes & PROBLEM != 0 {
        Err(refusal(access, call.erase(), all, problem))
    } else {
        Ok(all.notes & NO_PAYLOAD == 0)
    }
}

/// Collective: works out the error of a check that has failed. `all` is the joined header.
#[cold]
fn refusal(access: &mut Access, call: Call, all: Header, problem: Option<Problem>) -> Error {
    // SAFETY: all ranks have the same joined header, and so take the same steps here (I9).
    let comm = unsafe { access.channel() };
    if all.is_mismatch() {
        return mismatch::explain(&comm.all_gather(Identity::of(&call)));
    } else if let Some(root) = call.invalid_root() {
        let problem = format!("root {root} is out of range for {} ranks", comm.size);
        return call.error(ErrorKind::RankOutOfRange, problem);
    }
    let rank = comm.lowest(problem.is_some()).unwrap_or(0);
    let mut bytes = problem.map_or(Vec::new(), |problem| problem.to_bytes(comm.active.site));
    comm.broadcast(rank, &mut bytes);
    Error::from_bytes(&bytes)
}

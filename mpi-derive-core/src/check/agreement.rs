//! The check that starts every blocking collective, and the proof that it passed.

use super::call::{Call, Terms};
use super::error::{Error, ErrorKind, Problem};
use super::header::{HEADER, Header, NO_PAYLOAD, PROBLEM};
use super::payload::{Joining, Payload};
use super::{mismatch, routes};
use crate::layout::bytes::Bytes;
use crate::layout::plain::Matched;
use crate::sys::context::Access;
use crate::sys::shared_memory::slots::Slots;
use std::ops::Deref;

/// A call that has the communicator to itself, and may send things along with its check.
pub(crate) struct Open<'a, T> {
    call: Call<'a, T>,
    access: Access<'a>,
    problem: Option<Problem>,
}

/// Proves that every rank is making this call, on `T` and with the same terms. Only the check makes one.
pub(crate) struct Agreed<'a, T> {
    call: Call<'a, T>,
    pub(crate) access: Access<'a>,
    notes: u8,
}

impl<'a, T> Deref for Agreed<'a, T> {
    type Target = Terms<'a>;

    fn deref(&self) -> &Terms<'a> {
        &self.call
    }
}

impl<'a, T> Call<'a, T> {
    #[inline(always)]
    pub(crate) fn open(self, problem: Option<Problem>) -> Result<Open<'a, T>, Error> {
        let mut access = Access::take(self.comm);
        if access.is_due() {
            set_up(&mut access, &self)?;
        }
        access.count(1, 0);
        Ok(Open {
            call: self,
            access,
            problem,
        })
    }

    /// Checks that all ranks make this call, with a root that exists. If any has a `problem`, all
    /// get the error of the lowest such rank.
    pub(crate) fn agree(self, problem: Option<Problem>) -> Result<Agreed<'a, T>, Error> {
        self.open(problem)?.check(Payload::Nothing)
    }
}

#[cold]
fn set_up(access: &mut Access, terms: &Terms) -> Result<(), Error> {
    if !access.has_channel() {
        terms.comm.start_barrier().advance(terms.comm.active, true);
    }
    let none_left = || terms.error(ErrorKind::TooManyCommunicators, NO_COMMUNICATOR);
    access.set_up().ok_or_else(none_left)
}

impl<'a, T> Open<'a, T> {
    /// If all ranks are on one node, their slots. A check without a payload posts what is written after its header.
    #[inline]
    pub(crate) fn slots(&mut self) -> Option<&mut Slots> {
        self.access.slots()
    }

    /// The most bytes for [`Payload::Values`]. There must be several ranks.
    #[inline]
    pub(crate) fn room_for_values(&mut self, commutative: bool) -> usize {
        routes::room_for_values(self.access.parts().1, commutative)
    }

    #[inline(always)]
    pub(crate) fn check(mut self, payload: Payload) -> Result<Agreed<'a, T>, Error> {
        let notes = check(&mut self.access, &self.call, self.problem, payload)?;
        Ok(Agreed {
            call: self.call,
            access: self.access,
            notes,
        })
    }
}

impl<T> Agreed<'_, T> {
    /// What it takes to read other ranks' bytes as values.
    #[inline]
    pub(crate) fn matched(&self) -> Matched {
        // SAFETY: the digest covers the type.
        unsafe { Matched::assume() }
    }

    /// What came with the check. `None` on every rank if the payload was left behind.
    #[inline]
    pub(crate) fn payload(&mut self) -> Option<&Bytes> {
        (self.notes & NO_PAYLOAD == 0).then(|| &self.access.parts().1.buffers[0].get()[HEADER..])
    }

    /// Collective. If any rank has a `problem`, all get the error of the lowest such rank.
    pub(crate) fn share(&mut self, problem: Option<Problem>) -> Result<(), Error> {
        self.notes |= NO_PAYLOAD;
        check(&mut self.access, &self.call, problem, Payload::Nothing).map(drop)
    }
}

pub(crate) const NO_COMMUNICATOR: &str = "this needs a private communicator, and MPI has none left (MPICH has about 2,000); drop some communicators or halos";

/// Gives the notes of all ranks.
#[inline(always)]
fn check(
    access: &mut Access,
    terms: &Terms,
    problem: Option<Problem>,
    payload: Payload,
) -> Result<u8, Error> {
    let (comm, is_empty) = (&terms.comm, matches!(payload, Payload::Nothing));
    let notes = if problem.is_some() { PROBLEM } else { 0 }
        | if is_empty || comm.size == 1 {
            NO_PAYLOAD
        } else {
            0
        };
    let own = Header {
        notes,
        ..Header::of(terms)
    };
    let all = match access.slots().filter(|slots| is_empty && slots.is_flat()) {
        Some(slots) => routes::headers_among_few(comm, slots, own),
        None if comm.size == 1 => own,
        None => {
            let mut joining = Joining::new(own, payload);
            let (channel, kept) = access.parts();
            routes::join_all(&channel, kept, &mut joining);
            joining.header
        }
    };
    match !all.is_mismatch() && terms.has_root() && all.notes & PROBLEM == 0 {
        true => Ok(all.notes),
        false => Err(refusal(access, terms, all, problem)),
    }
}

/// Collective: the error of a check that has failed.
#[cold]
fn refusal(access: &mut Access, terms: &Terms, all: Header, problem: Option<Problem>) -> Error {
    let comm = access.channel();
    if all.is_mismatch() {
        return mismatch::explain(&comm, terms);
    } else if let Some(root) = terms.root.filter(|_| !terms.has_root()) {
        return terms.error(
            ErrorKind::RankOutOfRange,
            format_args!("root {root} is out of range for {} ranks", comm.size),
        );
    }
    let rank = comm.lowest(problem.is_some()).unwrap_or(0);
    let (kind, text) = problem.map(|problem| *problem.0).unzip();
    let mut place = Vec::from_iter(Problem::KINDS.iter().position(|known| Some(*known) == kind));
    comm.broadcast(rank, &mut place);
    let text = comm.broadcast_text(rank, &text.unwrap_or_default());
    terms.error(Problem::KINDS[place[0]], format_args!("rank {rank} {text}"))
}

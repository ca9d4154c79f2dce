//! The check that starts every blocking collective, and the proof that it passed.

use super::call::{Call, Terms};
use super::error::{Error, ErrorKind, Problem};
use super::header::{self, Carried, Envelope, HEADER, Header};
use super::mismatch;
use crate::layout::bytes::Bytes;
use crate::sys::calls::reductions::Flow;
use crate::sys::comm::communicator::Comm;
use crate::sys::comm::private::Private;
use crate::sys::context::Access;
use crate::sys::handles::callback::Kernel;
use crate::sys::lifecycle::abort::combining;
use crate::sys::shared_memory::node::Node;
use crate::sys::shared_memory::slots::{HEAD, Slots};
use std::ops::{Deref, Range};
use std::sync::Arc;

/// The note of a rank that has a [`Problem`].
const PROBLEM: u64 = 1;
/// A note whose meaning is up to the method.
const MARKED: u64 = 2;

/// A call that has the communicator to itself, and may send things along with its check.
pub(in crate::protocol) struct Open<'a, T> {
    call: &'a Call<'a, T>,
    access: Access<'a>,
    problem: Option<Problem>,
    header: Header,
}

/// Proves that every rank is making this call, on `T` and with the same terms. Only the check makes
/// one, and reading bytes as `T` takes one.
pub(crate) struct Agreed<'a, T> {
    call: &'a Call<'a, T>,
    pub(in crate::protocol) access: Access<'a>,
    /// Whether any rank called [`Open::mark_if`] with `true`.
    pub(in crate::protocol) is_marked: bool,
}

impl<'a, T> Deref for Agreed<'a, T> {
    type Target = Terms<'a>;

    fn deref(&self) -> &Terms<'a> {
        self.call
    }
}

impl<'a, T> Call<'a, T> {
    #[inline(always)]
    pub(in crate::protocol) fn open(&'a self, problem: Option<Problem>) -> Open<'a, T> {
        Open {
            call: self,
            access: Access::for_collective(&self.comm, self.method.name()),
            header: Header::of(self, problem.as_ref()),
            problem,
        }
    }

    /// Checks that all ranks make this call, with a root that exists. If any has a `problem`, all
    /// get the error of the lowest such rank.
    pub(crate) fn agree(&'a self, problem: Option<Problem>) -> Result<Agreed<'a, T>, Error> {
        self.open(problem).check()
    }
}

impl Header {
    #[inline]
    fn of(terms: &Terms, problem: Option<&Problem>) -> Self {
        Self {
            digest: terms.digest(),
            notes: if problem.is_some() { PROBLEM } else { 0 },
        }
    }
}

/// Where `len` bytes go in a slot: in the cache line of the flag and the header, if they fit.
#[inline]
pub(in crate::protocol) fn in_slot(len: usize) -> Range<usize> {
    let start = if len <= HEAD - HEADER { HEADER } else { HEAD };
    start..start + len
}

/// The slots, if every rank has one there.
#[inline]
pub(in crate::protocol) fn slots_of_all<'s>(access: &'s mut Access) -> Option<&'s mut Slots> {
    let node = access.node().filter(|node| node.across.is_none())?;
    Some(&mut node.slots)
}

impl<'a, T> Open<'a, T> {
    /// If all ranks are on one node, their slots. What is written there is posted by the check.
    #[inline]
    pub(in crate::protocol) fn slots(&mut self) -> Option<&mut Slots> {
        slots_of_all(&mut self.access)
    }

    /// Whether values in an envelope would be combined in rank order.
    #[inline]
    pub(in crate::protocol) fn keeps_order(&mut self) -> bool {
        let across = self.access.node().and_then(|node| node.across.as_ref());
        across.is_none_or(|across| across.in_blocks)
    }

    pub(in crate::protocol) fn mark_if(&mut self, condition: bool) {
        self.header.notes |= if condition { MARKED } else { 0 };
    }

    #[inline(always)]
    pub(in crate::protocol) fn check(self) -> Result<Agreed<'a, T>, Error> {
        // SAFETY: nothing is carried.
        unsafe { self.check_carrying(None) }
    }

    /// As [`Self::check`], and all-reduces the values in the envelope. Not where there are [`Self::slots`].
    ///
    /// # Safety
    ///
    /// The envelope must hold what is carried, and that must follow from the call's terms.
    #[inline(always)]
    pub(in crate::protocol) unsafe fn check_carrying(
        mut self,
        carried: Option<(&mut Envelope, Carried)>,
    ) -> Result<Agreed<'a, T>, Error> {
        // SAFETY: the caller's promise.
        let notes = unsafe {
            check(
                &mut self.access,
                self.call,
                self.header,
                self.problem,
                carried,
            )?
        };
        Ok(Agreed {
            call: self.call,
            access: self.access,
            is_marked: notes & MARKED != 0,
        })
    }
}

impl<T> Agreed<'_, T> {
    /// Collective. If any rank has a `problem`, all get the error of the lowest such rank.
    pub(crate) fn share(&mut self, problem: Option<Problem>) -> Result<(), Error> {
        let header = Header::of(self.call, problem.as_ref());
        // SAFETY: nothing is carried.
        unsafe { check(&mut self.access, self.call, header, problem, None).map(drop) }
    }

    /// Collective: a private duplicate of a communicator of several ranks.
    pub(in crate::protocol) fn channel(&mut self) -> Result<Arc<Private>, Error> {
        self.access.channel().ok_or_else(|| self.no_communicator())
    }

    pub(in crate::protocol) fn no_communicator(&self) -> Error {
        self.error(
            ErrorKind::TooManyCommunicators,
            "this needs a private communicator, and MPI has none left (MPICH has about 2,000); drop \
             some communicators or halos",
        )
    }
}

/// Gives the notes of all ranks.
///
/// # Safety
///
/// As for [`Open::check_carrying`].
#[inline(always)]
unsafe fn check(
    access: &mut Access,
    terms: &Terms,
    own: Header,
    problem: Option<Problem>,
    carried: Option<(&mut Envelope, Carried)>,
) -> Result<u64, Error> {
    let all = if terms.comm.size == 1 {
        own
    } else if let Some(slots) = slots_of_all(access) {
        own.write(slots.open().1);
        slots.step(&terms.comm);
        let (rank, ranks, posted) = (slots.rank(), slots.len(), slots.open().0);
        // SAFETY: a rank's first step of any call posts a header, as does each later check.
        let header = |rank: usize| unsafe { Header::read(posted.by(rank, 0..HEADER)) };
        // A rank's own line has just been taken by those that read it.
        (0..ranks)
            .filter(|other| *other != rank)
            .map(header)
            .fold(own, Header::join)
    } else {
        // SAFETY: the caller's promise.
        unsafe { through_mpi(access.node(), terms, own, carried) }
    };
    let has_root = terms
        .root
        .is_none_or(|root| (0..terms.comm.size).contains(&root));
    match all.digest == own.digest && has_root && all.notes & PROBLEM == 0 {
        true => Ok(all.notes),
        false => Err(refusal(terms, all.digest == own.digest, problem)),
    }
}

/// Collective: the error of a check that has failed.
#[cold]
fn refusal(terms: &Terms, ranks_agree: bool, problem: Option<Problem>) -> Error {
    match terms.root {
        _ if !ranks_agree => mismatch::explain(terms),
        Some(root) if !(0..terms.comm.size).contains(&root) => {
            let problem = format!("root {root} is out of range for {} ranks", terms.comm.size);
            terms.error(ErrorKind::RankOutOfRange, problem)
        }
        _ => first_problem(terms, problem),
    }
}

/// Joins the envelopes of each node, and all-reduces those among one rank per node.
///
/// # Safety
///
/// As for [`Open::check_carrying`].
unsafe fn through_mpi(
    node: Option<&mut Node>,
    terms: &Terms,
    own: Header,
    carried: Option<(&mut Envelope, Carried)>,
) -> Header {
    let mut empty;
    let (envelope, carried) = match carried {
        Some((envelope, carried)) => (&mut envelope.0[..], Some(carried)),
        None => {
            empty = Envelope::new();
            (&mut empty.0[..], None)
        }
    };
    own.write(envelope);
    // SAFETY: every rank's first message of any call is an envelope, and the caller vouches for ours.
    let join = |earlier: &Bytes, later: &mut Bytes| unsafe {
        header::join(own.digest, carried, earlier, later)
    };
    let all_reduce = |comm: &Comm, envelope: &mut Bytes| {
        comm.reduce(
            Flow::All,
            &Kernel::new(&Envelope::facts(terms.type_name), &join),
            envelope,
        );
    };
    match node {
        Some(Node {
            slots,
            across: Some(across),
        }) => {
            let used = HEADER + carried.map_or(0, |(len, _)| len);
            slots.open().1[..used].copy_from_slice(&envelope[..used]);
            slots.step(&terms.comm);
            if slots.rank() == 0 {
                let (last, (posted, outgoing)) = (slots.len() - 1, slots.open());
                envelope[..used].copy_from_slice(posted.by(last, 0..used));
                combining(terms.type_name, || {
                    (0..last)
                        .rev()
                        .for_each(|rank| join(posted.by(rank, 0..used), envelope))
                });
                all_reduce(&across.lane.comm(), envelope);
                outgoing[..used].copy_from_slice(&envelope[..used]);
            }
            slots.step(&terms.comm);
            envelope[..used].copy_from_slice(slots.open().0.by(0, 0..used));
        }
        _ => all_reduce(&terms.comm, envelope),
    }
    // SAFETY: the result is an envelope.
    unsafe { Header::read(envelope) }
}

/// Collective, for when every rank knows that some rank has a problem.
#[cold]
fn first_problem(terms: &Terms, own: Option<Problem>) -> Error {
    let rank = terms.comm.lowest(own.is_some()).unwrap_or(0);
    let (kind, text) = own.map(|problem| *problem.0).unzip();
    let place = Problem::KINDS.iter().position(|known| Some(*known) == kind);
    let mut place = Vec::from_iter(place);
    terms.comm.broadcast(rank, &mut place);
    let text = terms.comm.broadcast_text(rank, &text.unwrap_or_default());
    terms.error(Problem::KINDS[place[0]], format_args!("rank {rank} {text}"))
}

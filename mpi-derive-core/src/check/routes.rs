//! The ways by which the messages of a check meet. A communicator uses the same way for all its calls.
//!
//! | the ranks are | and so |
//! |---|---|
//! | a few, on one node | each reads the slots of the others |
//! | on wide nodes, or on several | they join up a tree in each node, its first rank takes the rounds below, and all read that rank's slot |
//! | without shared memory | each takes the rounds of a [`Team`] |

use super::header::{HEADER, Header};
use super::payload::{Count, Joining};
use crate::layout::bytes::Bytes;
use crate::packed::buffer::Buffer;
use crate::packed::bytes::{bytes_of, read, write};
use crate::runtime::comm::Comm;
use crate::runtime::context::Resources;
use crate::runtime::point_to_point::{EAGER, IN_ORDER};
use crate::runtime::shared_memory::node::Node;
use crate::runtime::shared_memory::slots::{BODY, HEAD, Slots};
use crate::runtime::team::{MOST_TARGETS, Team};
use std::mem;

/// The size of every first receive. The rest of a longer message follows in a second message.
const FIRST: usize = HEADER + (64 << 10);
const SIDE: usize = HEAD + BODY;

/// Whether that many `bytes` of values should travel with the check, as that is quicker than an algorithm for long
/// slices. They never do if the check would combine them out of rank order, unless they are `commutative`.
#[inline]
pub(crate) fn has_room_for(
    comm: &Comm,
    resources: &Resources,
    bytes: usize,
    commutative: bool,
) -> bool {
    let Some(Node { slots, across }) = &resources.node else {
        // In the check, a rank sends all its values to each rank that it meets. Past the eager limit, halving is
        // quicker on MPICH, but not on Open MPI.
        return bytes <= FIRST
            && bytes * (comm.len() - 1).min(5) <= FIRST - HEADER
            && (bytes <= EAGER - HEADER || !comm.active.library.is_mpich);
    };
    match across {
        None => !slots.is_flat() && bytes <= 1 << 10,
        Some(across) => (commutative || across.in_blocks) && bytes <= 4 << 10,
    }
}

/// Joins the messages of all ranks on their channel, and leaves the result in the first of the buffers.
pub(super) fn join_all(comm: &Comm, resources: &mut Resources, joining: &mut Joining) {
    let Resources {
        team,
        node,
        buffers,
        ..
    } = resources;
    // The rounds swap this buffer with the receive buffers, so it gets their size now and never grows later.
    buffers[0].reset(FIRST);
    joining.start(comm.rank, &mut buffers[0]);
    let Some(Node { slots, across }) = node else {
        return in_rounds(comm, team, &|rank| rank, joining, buffers);
    };
    if slots.is_flat() {
        return among_few(comm, slots, joining, &mut buffers[0]);
    }
    for child in slots.children(comm.active) {
        // SAFETY: a rank's first step in any call posts the message of its check (I9).
        unsafe { join_message(child, joining, &mut buffers[0]) };
    }
    joining.limit(&buffers[0], SIDE);
    if slots.rank() == 0
        && let Some(across) = across
    {
        in_rounds(
            comm,
            &across.lane,
            &|rank| across.node_of[rank],
            joining,
            buffers,
        );
    }
    from_first(comm, slots, joining, &mut buffers[0]);
}

/// # Safety
///
/// `side` must start with a message, from ranks after those of `own`.
#[inline]
unsafe fn join_message(side: &Bytes, joining: &mut Joining, own: &mut Buffer) {
    // SAFETY: the caller has promised that the side starts with a message.
    let len = unsafe { joining.join_header(side) };
    // SAFETY: `own` is this rank's message, and the side's header has just been joined.
    unsafe { joining.add(own, &side[..len], false) };
}

/// As [`join_all`] among a few ranks, for a call without a payload. Most calls on one node are such.
#[inline(always)]
pub(super) fn headers_among_few(comm: &Comm, slots: &mut Slots, own: Header) -> Header {
    write(slots.outgoing(), &own);
    // SAFETY: in any check among a few ranks, each takes this one step (I9).
    unsafe { slots.step(comm.active) };
    let (rank, ranks, posted) = (slots.rank(), slots.len(), slots.posted());
    // SAFETY: a rank's first step in any call posts the message of its check (I9).
    let header = |rank: usize| unsafe { read::<Header>(posted.by(rank, 0..HEADER)) };
    // Use the local header: reading our slot again would miss the cache.
    let mut all = own;
    for other in (0..ranks).filter(|other| *other != rank) {
        all = all.join(header(other));
    }
    all
}

/// As [`join_all`] among a few ranks, with a payload. Only lists come this way, so the order of the ranks does not
/// matter.
fn among_few(comm: &Comm, slots: &mut Slots, joining: &mut Joining, own: &mut Buffer) {
    joining.seal(own);
    slots.outgoing()[..own.get().len()].copy_from_slice(own.get());
    // SAFETY: in any check among a few ranks, each takes this one step (I9).
    unsafe { slots.step(comm.active) };
    let (rank, ranks, posted) = (slots.rank(), slots.len(), slots.posted());
    for other in (0..ranks).filter(|other| *other != rank) {
        // SAFETY: a rank's first step in any call posts the message of its check (I9).
        unsafe { join_message(posted.by(other, 0..SIDE), joining, own) };
    }
}

/// Posts the message `own` for this rank's parent in the tree, and replaces it by the message of the node's first
/// rank. A long message takes several steps.
fn from_first(comm: &Comm, slots: &mut Slots, joining: &mut Joining, own: &mut Buffer) {
    joining.seal(own);
    let (is_first, mut start) = (slots.rank() == 0, 0);
    while start < own.get().len() {
        if is_first || start == 0 {
            let part = &own.get()[start..own.get().len().min(start + SIDE)];
            slots.outgoing()[..part.len()].copy_from_slice(part);
        }
        // SAFETY: every rank takes the first step of a check, and one more for each further side of the first rank's message (I9).
        unsafe { slots.step(comm.active) };
        if !is_first {
            let side = slots.posted().by(0, 0..SIDE);
            if start == 0 {
                // SAFETY: a rank's first step in any call posts the message of its check (I9).
                own.reset(unsafe { joining.join_header(side) });
            }
            let len = (own.get().len() - start).min(SIDE);
            own.get_mut()[start..][..len].copy_from_slice(&side[..len]);
        }
        start += SIDE;
    }
}

/// Joins the messages of a `team`'s members. `member_for` gives the member that stands for a rank of the
/// communicator.
#[inline(always)]
fn in_rounds(
    comm: &Comm,
    team: &Team,
    member_for: &dyn Fn(usize) -> usize,
    joining: &mut Joining,
    buffers: &mut [Buffer; 4],
) {
    let [own, joined, incoming, sorted] = buffers;
    for (index, round) in team.rounds.iter().enumerate() {
        joining.seal(own);
        let ends = joining.is_routed().then(|| {
            let holder = |rank: usize| team.next_holder(index, member_for(rank));
            let holders = round.targets.iter().chain([&team.own]);
            // SAFETY: `is_routed` says that the payload is a list of counts.
            unsafe { sort_counts(joining.header, own.get(), holders, &holder, sorted) }
        });
        let message = |place: usize| match &ends {
            Some(ends) => &sorted.get()[ends[place]..ends[place + 1]],
            None => own.get(),
        };
        // Every rank joins the parts from the left, so that all get the same bits.
        comm.scope(|scope| {
            for (place, target) in round.targets.iter().enumerate() {
                let (first, rest) = message(place).split_at(message(place).len().min(FIRST));
                scope.send(team.rank(*target), IN_ORDER, first);
                scope.send(team.rank(*target), IN_ORDER, rest);
            }
            // Test the sends now. Short ones are complete at once, and testing them costs nothing while the replies
            // travel.
            scope.is_done();
            for (heard, source) in round.sources.iter().enumerate() {
                let into = if heard == 0 {
                    &mut *joined
                } else {
                    &mut *incoming
                };
                let receive = |room: &mut Bytes| {
                    comm.scope(|scope| scope.receive(team.rank(*source), IN_ORDER, room))
                };
                into.reset(FIRST);
                receive(into.get_mut());
                // SAFETY: in any call, the first message from a rank is that of its check (I9).
                let len = unsafe { joining.join_header(into.get()) };
                into.resize(len);
                if into.get().len() > FIRST {
                    receive(&mut into.get_mut()[FIRST..]);
                }
                if heard > 0 {
                    // SAFETY: the headers of both messages have been joined.
                    unsafe { joining.add(joined, incoming.get(), false) };
                }
                if heard + 1 == round.own.max(1) {
                    // SAFETY: the header of `joined` has been joined, and the other message is this rank's.
                    unsafe { joining.add(joined, message(round.targets.len()), round.own == 0) };
                }
            }
        });
        mem::swap(own, joined);
    }
}

/// Sorts the counts in `message` into one new message for each of the `holders`. A count goes to the `holder` of
/// its destination. Gives the offset at which each new message starts in `sorted`, and then the end of the last.
///
/// # Safety
///
/// The payload of `message` must be a list of counts.
#[inline(never)]
unsafe fn sort_counts<'a>(
    header: Header,
    message: &Bytes,
    holders: impl Iterator<Item = &'a usize>,
    holder: &impl Fn(usize) -> usize,
    sorted: &mut Buffer,
) -> [usize; MOST_TARGETS + 2] {
    let mut ends = [0; MOST_TARGETS + 2];
    sorted.reset(0);
    for (place, member) in holders.enumerate() {
        sorted.resize(ends[place] + HEADER);
        // SAFETY: the caller has promised that the payload is a list of counts.
        let all = unsafe { Count::all_in(&message[HEADER..]) };
        let theirs = all.filter(|count| holder(count.destination as usize) == *member);
        theirs.for_each(|count| sorted.extend(bytes_of(&[count])));
        ends[place + 1] = sorted.get().len();
        let header = header.with_len(ends[place + 1] - ends[place] - HEADER);
        write(&mut sorted.get_mut()[ends[place]..], &header);
    }
    ends
}

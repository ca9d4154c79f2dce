//! `update` on items without holes, whose long runs need not be packed or unpacked.
//!
//! The message of a long link only lists the lengths of the runs. They follow from the user's slice once the
//! neighbour's message has shown that it is in this call too, so nothing borrowed waits for a rank that
//! is elsewhere. They are received in place if every neighbour agrees, and into a buffer if that is not
//! known yet. So an error changes no ghost, and no neighbour waits for another. A rank's own items go
//! straight to their ghosts, while the others travel.

use super::indices::Indices;
use super::item_codec::{Read, Write};
use super::neighbours::{End, Neighbour, Neighbours};
use super::peer::Peer;
use super::round::Round;
use crate::check::error::Error;
use crate::layout::bytes::Bytes;
use crate::packed::bytes::{WORD, bytes_of, bytes_of_values, read_word, write_word};
use crate::runtime::active::Active;
use crate::runtime::comm::Comm;
use crate::runtime::scope::Scope;
use crate::runtime::waiting_for::WhichRanks;
use std::mem;
use std::ops::Range;

/// Up to here, one message and two copies take less time than two messages.
const MOST_PACKED: usize = 32 << 10;
const MOST_RUNS: usize = 128;
/// How often to look for the other neighbours before one's runs go to a buffer: some tens of microseconds.
const POLLS_FOR_OTHERS: u32 = 256;

/// Whether the items of this `size` for `other` follow its message.
#[inline]
fn is_long(comm: &Comm, other: &Neighbour, size: usize) -> bool {
    other.owned.len * size > MOST_PACKED && other.rank != comm.rank
}

/// The ghosts that this rank fills without a message, if `other` is itself and they are one run.
#[inline]
fn own_run<'a>(comm: &Comm, other: &'a Neighbour) -> Option<&'a Range<usize>> {
    match &other.ghosts.runs[..] {
        [run] if other.rank == comm.rank => Some(run),
        _ => None,
    }
}

/// The runs in which the items for `other` go from where they are. None if they are so short that
/// packing them is quicker.
#[inline]
fn long_runs(other: &Neighbour, size: usize) -> &[Range<usize>] {
    let most = MOST_RUNS.min(other.owned.len * size / (MOST_PACKED / 2));
    if other.owned.runs.len() <= most {
        &other.owned.runs
    } else {
        &[]
    }
}

/// Calls `receive` with the lengths that the message of `peer` lists, if it agrees with the `round`'s
/// header and is shorter than the items that it stands for.
fn with_listed_runs(
    round: &mut Round,
    index: usize,
    bytes: usize,
    receive: impl FnOnce(&mut Peer, &[usize]),
) {
    let peer = &mut round.peers[index];
    if peer.agrees_with(round.header) && peer.payload_len() < bytes {
        let (mut lens, count) = ([0; MOST_RUNS], peer.payload_len() / WORD);
        for (place, len) in lens[..count].iter_mut().enumerate() {
            // SAFETY: such a message of an `update` is all words.
            *len = unsafe { read_word(peer.payload(), place) } as usize;
        }
        receive(peer, &lens[..count]);
    }
}

impl Neighbours {
    /// Copies the linked `owned` items to their `ghosts`.
    #[inline]
    pub(super) fn update<S, D, C: Write<S> + Read<D>>(
        &self,
        active: &Active,
        owned: &[S],
        ghosts: &mut [D],
        codec: &mut C,
    ) -> Result<(), Error> {
        let has_many = |other: &Neighbour| {
            other.owned.len.max(other.ghosts.len) > MOST_PACKED / C::SIZE.max(1)
        };
        let fits = (owned.len(), ghosts.len()) == (self.owned_len, self.ghost_count)
            && self.too_large(C::SIZE).is_none();
        if !C::IS_DENSE || !fits || !self.list.iter().any(has_many) {
            return self.exchange(active, End::Owned, (owned, ghosts), codec, |apply| apply());
        }
        let call = self.call_with::<C>(active);
        let len = |index: usize| match &self.list[index] {
            other if is_long(&call.comm, other, C::SIZE) => {
                long_runs(other, C::SIZE).len().max(1) * WORD
            }
            other if own_run(&call.comm, other).is_some() => 0,
            other => other.owned.len * C::SIZE,
        };
        let fill = |index: usize, payload: &mut Bytes| {
            let other = &self.list[index];
            active.count_bytes(other.owned.len * C::SIZE);
            if own_run(&call.comm, other).is_some() {
                return;
            } else if !is_long(&call.comm, other, C::SIZE) {
                return other.owned.write(owned, codec, payload);
            }
            // Without runs to list, they are packed into one.
            write_word(payload, 0, (other.owned.len * C::SIZE) as u64);
            for (place, run) in long_runs(other, C::SIZE).iter().enumerate() {
                write_word(payload, place, (run.len() * C::SIZE) as u64);
            }
        };
        let mut round = self.round.get();
        Self::send(&mut round, call, None, len, fill);
        for (other, peer) in self.list.iter().zip(&mut round.work.peers) {
            if is_long(&call.comm, other, C::SIZE) && long_runs(other, C::SIZE).is_empty() {
                peer.packed.get_mut().reset(other.owned.len * C::SIZE);
                other
                    .owned
                    .write(owned, codec, peer.packed.get_mut().get_mut());
            }
        }
        // SAFETY: the items are dense, and only whole ones, of this rank or of neighbours that agree, go there.
        let room = unsafe { bytes_of_values(ghosts) };
        call.comm.scope(|scope| {
            self.send_runs(&call.comm, scope, &mut round.work, bytes_of(owned), C::SIZE);
            let own = self.receive_runs(&call.comm, scope, &mut round.work, room, C::SIZE);
            if let Some((items, room)) = own {
                items.write(owned, codec, room);
            }
        });
        Self::complete(&mut round, active);

        let matched = round.work.compare()?;
        for (other, peer) in self.list.iter().zip(&round.work.peers) {
            if peer.payload_len() == other.ghosts.len * C::SIZE {
                // SAFETY: the neighbour has this codec, and has sent one item per link.
                unsafe { other.ghosts.read(matched, peer.payload(), codec, ghosts) };
            }
        }
        Ok(())
    }

    /// Waits for every neighbour's message, and sends each its runs of `owned` as soon as that is here.
    fn send_runs<'b>(
        &self,
        comm: &Comm,
        scope: &mut Scope<'_, 'b>,
        round: &mut Round,
        owned: &'b Bytes,
        size: usize,
    ) {
        let (tag, mut polls) = (round.tag(), 0_u32);
        comm.active.wait(|| {
            let mut are_all_here = true;
            polls = polls.saturating_add(1);
            for (index, other) in self.list.iter().enumerate() {
                let peer = &mut round.peers[index];
                if peer.is_awaited() {
                    if !peer.has_arrived(comm, tag) {
                        are_all_here = false;
                    } else if peer.agrees_with(round.header) && is_long(comm, other, size) {
                        if long_runs(other, size).is_empty() {
                            peer.packed.send(comm, other.rank, peer.tag, usize::MAX);
                        }
                        for run in long_runs(other, size) {
                            scope.send(
                                other.rank,
                                peer.tag,
                                &owned[run.start * size..run.end * size],
                            );
                        }
                    }
                } else if polls > POLLS_FOR_OTHERS && other.rank != comm.rank {
                    let into_buffer =
                        |peer: &mut Peer, lens: &[usize]| peer.receive_more(comm, tag, lens);
                    with_listed_runs(round, index, other.ghosts.len * size, into_buffer);
                }
            }
            comm.describe_wait(WhichRanks::Peers);
            are_all_here
        });
        comm.active.note_meeting();
    }

    /// Starts to receive the runs that are not yet on their way to a buffer. If all neighbours agree, gives
    /// the items of any [`own_run`], and its room.
    fn receive_runs<'b>(
        &self,
        comm: &Comm,
        scope: &mut Scope<'_, 'b>,
        round: &mut Round,
        mut ghosts: &'b mut Bytes,
        size: usize,
    ) -> Option<(&Indices, &'b mut Bytes)> {
        let by_ghosts = self.by_ghosts.get_or_init(|| {
            let mut places = Vec::from_iter(0..self.list.len());
            places.sort_by_key(|index| self.list[*index].ghosts.iter().next());
            places
        });
        let (tag, mut passed) = (round.tag(), 0);
        let do_all_agree = round
            .peers
            .iter()
            .all(|peer| peer.agrees_with(round.header));
        let mut room_of = |place: &Range<usize>| {
            let before = ghosts.split_off_mut(..(place.end - passed) * size);
            let start = place.start - mem::replace(&mut passed, place.end);
            &mut before.expect("the ghosts fit")[start * size..]
        };
        let mut own = None;
        for &index in by_ghosts {
            let other = &self.list[index];
            if let Some(place) = own_run(comm, other) {
                own = do_all_agree.then(|| (&other.owned, room_of(place)));
                continue;
            }
            with_listed_runs(round, index, other.ghosts.len * size, |peer, lens| {
                let ([place], true) = (&other.ghosts.runs[..], do_all_agree) else {
                    return peer.receive_more(comm, tag, lens);
                };
                let mut room = room_of(place);
                for len in lens {
                    scope.receive(
                        other.rank,
                        tag,
                        room.split_off_mut(..*len)
                            .expect("both ends have as many links"),
                    );
                }
            });
        }
        own
    }
}

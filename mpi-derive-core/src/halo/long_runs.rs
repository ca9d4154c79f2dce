//! `update` on long links of items without holes, whose runs need not be packed or unpacked.
//!
//! The message of a long link only lists the lengths of the runs. The runs follow from the user's slice once the
//! neighbour's message has shown that it is in this call too, so no borrowed slice waits for a rank that is
//! elsewhere. `docs/links.md` has the states and the races.

use super::indices::Indices;
use super::item_codec::{Read, Write};
use super::message::Kind;
use super::neighbours::{Neighbour, Neighbours};
use super::peer::Peer;
use super::round::Round;
use crate::check::error::Error;
use crate::check::header::Header;
use crate::layout::bytes::Bytes;
use crate::packed::bytes::{WORD, bytes_of, bytes_of_values, read_word, write_word};
use crate::runtime::active::Active;
use crate::runtime::comm::Comm;
use crate::runtime::scope::Scope;
use crate::runtime::waiting_for::WhichRanks;
use smallvec::SmallVec;
use std::mem;
use std::ops::Range;

/// Up to this many bytes, one message and two copies take less time than two messages.
pub(super) const MOST_PACKED: usize = 32 << 10;
/// As [`MOST_PACKED`], for a link whose carrier makes no copy of its own.
const MOST_COPIED_TWICE: usize = 128 << 10;
const MOST_RUNS: usize = 128;
/// How often to poll for the other neighbours' messages before an early neighbour's runs go to a buffer. That is
/// some tens of microseconds.
const POLLS_FOR_OTHERS: u32 = 256;

/// How this rank's items get to one neighbour.
#[derive(Clone, Copy)]
enum Way<'a> {
    /// Packed, in the link's message.
    InMessage,
    /// After the message, in these runs, straight from the user's slice.
    FromSlice(&'a [Range<usize>]),
    /// After the message, packed into one run. The slice's runs are so short that this is quicker.
    PackedApart,
    /// The neighbour is this rank, and its ghosts are this one run. The items are copied straight there.
    OwnCopy(&'a Range<usize>),
}

impl<'a> Way<'a> {
    /// The way to `other` through its `peer`, for items of this `size`.
    #[inline]
    fn to(other: &'a Neighbour, peer: &mut Peer, comm: &Comm, size: usize) -> Self {
        let (bytes, runs) = (other.owned.len * size, &other.owned.runs[..]);
        if other.rank == comm.rank {
            match &other.ghosts.runs[..] {
                [ghosts] => Self::OwnCopy(ghosts),
                _ => Self::InMessage,
            }
        } else if bytes <= MOST_PACKED {
            Self::InMessage
        } else {
            let has_long_runs =
                (1..=MOST_RUNS.min(bytes / (MOST_PACKED / 2))).contains(&runs.len());
            // Long runs need no packing, so a packed message is only quicker once the link's shared buffer is cached.
            let prefers_runs = has_long_runs && (bytes > MOST_COPIED_TWICE || peer.is_new());
            if !prefers_runs && peer.carries_without_copy(bytes) {
                Self::InMessage
            } else if has_long_runs {
                Self::FromSlice(runs)
            } else {
                Self::PackedApart
            }
        }
    }
}

/// The bytes of each run that `peer` is going to send. The peer's message must have arrived. `None` if the link's
/// buffer is already receiving the runs, or if no runs will come, as from a neighbour that does not agree with this
/// rank's `header`.
#[inline]
fn announced_runs(peer: &Peer, header: Header) -> Option<SmallVec<[usize; MOST_RUNS]>> {
    if peer.kind() != Kind::RunLengths || !peer.agrees_with(header) {
        return None;
    }
    let words = peer.payload(Kind::RunLengths);
    // SAFETY: a payload of this kind is all words (I12).
    let len = |place: usize| unsafe { read_word(words, place) } as usize;
    Some((0..words.len() / WORD).map(len).collect())
}

impl Neighbours {
    /// As [`Self::update`]. The codec must be dense, and both slices must fit the halo.
    pub(super) fn update_in_runs<S, D, C: Write<S> + Read<D>>(
        &self,
        active: &Active,
        owned: &[S],
        ghosts: &mut [D],
        codec: &mut C,
    ) -> Result<(), Error> {
        assert!(C::IS_DENSE);
        let call = self.call_with::<C>(active);
        let mut round = self.round.get();
        Self::complete(&mut round, active);
        let links = self.list.iter().zip(&mut round.work.peers);
        let ways: SmallVec<[Way; 32]> =
            (links.map(|(other, peer)| Way::to(other, peer, &call.comm, C::SIZE))).collect();
        let outline = |index: usize| match ways[index] {
            Way::InMessage => (Kind::Items, self.list[index].owned.len * C::SIZE),
            Way::FromSlice(runs) => (Kind::RunLengths, runs.len() * WORD),
            Way::PackedApart => (Kind::RunLengths, WORD),
            Way::OwnCopy(_) => (Kind::RunLengths, 0),
        };
        let fill = |index: usize, payload: &mut Bytes| {
            let items = &self.list[index].owned;
            active.count_bytes(items.len * C::SIZE);
            match ways[index] {
                Way::InMessage => items.write(owned, codec, payload),
                Way::FromSlice(runs) => {
                    for (place, run) in runs.iter().enumerate() {
                        write_word(payload, place, (run.len() * C::SIZE) as u64);
                    }
                }
                Way::PackedApart => write_word(payload, 0, (items.len * C::SIZE) as u64),
                Way::OwnCopy(_) => {}
            }
        };
        Self::send(&mut round, (call, true), None, outline, fill);
        for (index, peer) in round.work.peers.iter_mut().enumerate() {
            if let Way::PackedApart = ways[index] {
                let (items, packed) = (&self.list[index].owned, peer.packed.get_mut());
                packed.reset(items.len * C::SIZE);
                items.write(owned, codec, packed.get_mut());
            }
        }
        // SAFETY: the items are dense. Only whole ones are written there, of this rank or of neighbours that agree (I10).
        let room = unsafe { bytes_of_values(ghosts) };
        call.comm.scope(|scope| {
            let (comm, round) = (&call.comm, &mut round.work);
            self.send_runs(comm, scope, (round, &ways), bytes_of(owned), C::SIZE);
            let own = self.receive_runs(comm, scope, (round, &ways), room, C::SIZE);
            if let Some((items, room)) = own {
                items.write(owned, codec, room);
            }
        });
        Self::complete(&mut round, active);

        let matched = round.work.compare()?;
        for (other, peer) in self.list.iter().zip(&round.work.peers) {
            // Only a payload of `Items` is left to read. The runs of a `RunLengths` message are in the ghosts
            // already.
            if peer.kind() == Kind::Items {
                // SAFETY: the neighbour has this codec (I10), and has sent one item per link (I12).
                unsafe { (other.ghosts).read(matched, peer.payload(Kind::Items), codec, ghosts) };
            }
        }
        Ok(())
    }

    /// Waits for every neighbour's message, and sends a neighbour its runs of `owned` as soon as its message agrees.
    fn send_runs<'b>(
        &self,
        comm: &Comm,
        scope: &mut Scope<'_, 'b>,
        (round, ways): (&mut Round, &[Way]),
        owned: &'b Bytes,
        size: usize,
    ) {
        let (tag, header, mut polls) = (round.tag(), round.header, 0_u32);
        comm.active.wait(|| {
            let mut are_all_here = true;
            polls = polls.saturating_add(1);
            for ((other, peer), way) in self.list.iter().zip(&mut round.peers).zip(ways) {
                if !peer.is_awaited() {
                    // This neighbour must not wait for a late one, so its runs go to a buffer.
                    if polls > POLLS_FOR_OTHERS
                        && other.rank != comm.rank
                        && let Some(lens) = announced_runs(peer, header)
                    {
                        peer.receive_runs(comm, tag, &lens);
                    }
                } else if !peer.has_arrived(comm, tag) {
                    are_all_here = false;
                } else if peer.agrees_with(header) {
                    match *way {
                        Way::FromSlice(runs) => {
                            for run in runs {
                                scope.send(
                                    other.rank,
                                    peer.tag,
                                    &owned[run.start * size..run.end * size],
                                );
                            }
                        }
                        Way::PackedApart => {
                            (peer.packed).send(comm, other.rank, peer.tag, [other.owned.len * size])
                        }
                        Way::InMessage | Way::OwnCopy(_) => {}
                    }
                }
            }
            comm.describe_wait(WhichRanks::Peers);
            are_all_here
        });
        comm.active.note_meeting();
    }

    /// Starts to receive the runs that are not yet on their way to a buffer. They go straight to the `ghosts` only if
    /// all neighbours agree, as an error must change no ghost. In that case it also gives the items and the room of
    /// any [`Way::OwnCopy`].
    fn receive_runs<'b>(
        &self,
        comm: &Comm,
        scope: &mut Scope<'_, 'b>,
        (round, ways): (&mut Round, &[Way]),
        mut ghosts: &'b mut Bytes,
        size: usize,
    ) -> Option<(&Indices, &'b mut Bytes)> {
        let by_ghosts = self.by_ghosts.get_or_init(|| {
            let mut places = Vec::from_iter(0..self.list.len());
            places.sort_by_key(|index| self.list[*index].ghosts.iter().next());
            places
        });
        let (tag, header, mut passed) = (round.tag(), round.header, 0);
        let do_all_agree = round.peers.iter().all(|peer| peer.agrees_with(header));
        // Cuts the bytes of the ghosts at `place` off the slice. The places must ascend.
        let mut room_of = |place: &Range<usize>| {
            let before = ghosts.split_off_mut(..(place.end - passed) * size);
            let start = place.start - mem::replace(&mut passed, place.end);
            &mut before.expect("the ghosts fit")[start * size..]
        };
        let mut own = None;
        for &index in by_ghosts {
            let (other, peer) = (&self.list[index], &mut round.peers[index]);
            if let Way::OwnCopy(place) = ways[index] {
                own = do_all_agree.then(|| (&other.owned, room_of(place)));
            } else if let Some(lens) = announced_runs(peer, header) {
                if do_all_agree && let [place] = &other.ghosts.runs[..] {
                    let mut room = room_of(place);
                    assert_eq!(
                        lens.iter().sum::<usize>(),
                        room.len(),
                        "both ends have as many links"
                    );
                    for len in lens {
                        scope.receive(
                            other.rank,
                            tag,
                            room.split_off_mut(..len).unwrap_or_default(),
                        );
                    }
                } else {
                    peer.receive_runs(comm, tag, &lens);
                }
            }
        }
        own
    }
}

//! From a halo of items to the halo of their elements.

use super::indices::Indices;
use super::item_codec::Fields;
use super::message::Kind;
use super::neighbours::{End, Neighbour, Neighbours};
use super::peer::Peer;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::layout::bytes::Bytes;
use crate::packed::bytes::{WORD, read, write};
use crate::packed::copier::AllFields;
use crate::runtime::active::Active;
use crate::runtime::private::Address;

/// If the user passes too many lengths, at most this many extra ones are counted, as the iterator may have no end.
const MOST_EXTRA: usize = 1 << 20;

impl Neighbours {
    /// Gives the halo of the items' elements, and the length of each ghost. This is an exchange like any other.
    /// Each rank sends its tag for the new halo, and the lengths of the linked items.
    pub(super) fn expand(
        &self,
        active: &Active,
        mut all_lens: impl Iterator<Item = usize>,
    ) -> Result<(Self, Vec<usize>), Error> {
        let call = self.call::<usize>(active).erase();
        let (lens, extra) = self.guard(&call.comm, || {
            let lens = Vec::from_iter(all_lens.by_ref().take(self.owned_len));
            let may_have_more = lens.len() == self.owned_len;
            (
                lens,
                all_lens
                    .take(if may_have_more { MOST_EXTRA } else { 0 })
                    .count(),
            )
        });
        let address = (self.channel.as_ref()).and_then(|channel| Address::own(active, channel));
        let problem = if extra == MOST_EXTRA {
            Some(self.wrong_len(End::Owned, format_args!("{} or more", lens.len() + extra)))
        } else if address.is_none() && self.channel.is_some() {
            let text =
                "has as many expanded halos of this communicator as MPI has tags for; drop some";
            Some(Problem::new(ErrorKind::TooManyCommunicators, text))
        } else {
            (self.length_problem(End::Owned, lens.len() + extra))
                .or_else(|| self.too_large(size_of::<usize>()))
        };
        if let Some(problem) = problem {
            return Err(self.send_problem(call, problem));
        }

        let mut codec = Fields::<usize, AllFields>::NEW;
        let len = |index: usize| WORD + self.list[index].owned.len * size_of::<usize>();
        let fill = |index: usize, payload: &mut Bytes| {
            active.count_bytes(payload.len() - WORD);
            write(payload, &address.as_ref().map_or(0, |address| address.tag));
            self.list[index]
                .owned
                .write(&lens, &mut codec, &mut payload[WORD..]);
        };
        let (round, matched) = self.exchange_payloads(call, len, fill)?;

        let mut ghost_lens = vec![0; self.ghost_count];
        let messages = self.list.iter().zip(&round.work.peers);
        let peers = Vec::from_iter(messages.map(|(other, peer)| {
            let (tag, lens) = peer.payload(Kind::Items).split_at(WORD);
            // SAFETY: the neighbour is in `expand` too (I10), and has written one length per link (I12).
            unsafe {
                other
                    .ghosts
                    .read(matched, lens, &mut codec, &mut ghost_lens)
            };
            // SAFETY: before the lengths, it has written its tag.
            Peer::new(peer.rank, unsafe { read(tag) })
        }));
        let Some((owned, ghosts)) = bounds(&lens).zip(bounds(&ghost_lens)) else {
            let text = "has lengths that add up to more than a slice can hold";
            return Err(Problem::new(ErrorKind::TooManyItems, text).at(active.site));
        };
        let mut places =
            (self.list.iter()).flat_map(|other| other.places.iter().zip(other.ghosts.iter()));
        if let Some((place, ghost)) =
            places.find(|(place, ghost)| lens[*place] != ghost_lens[*ghost])
        {
            let text = format!(
                "passes the length {} for its ghost at {place}, whose owner has {}; call `update_in_place` on the \
                 lengths first",
                lens[place], ghost_lens[ghost]
            );
            return Err(Problem::new(ErrorKind::LengthMismatch, text).at(active.site));
        }
        let elements = |items: &Indices, bounds: &[usize]| {
            items
                .iter()
                .map(|item| bounds[item]..bounds[item + 1])
                .collect()
        };
        let list = self.list.iter().map(|other| Neighbour {
            rank: other.rank,
            owned: elements(&other.owned, &owned),
            ghosts: elements(&other.ghosts, &ghosts),
            places: elements(&other.places, &owned),
        });
        let totals = (owned[self.owned_len], ghosts[self.ghost_count]);
        let expanded = Self::new(active, address, list.zip(peers), totals);
        Ok((expanded.with_places(self.has_places), ghost_lens))
    }
}

/// The offset at which each item starts, and then the end of the last. `None` if that is more than a slice holds.
fn bounds(lens: &[usize]) -> Option<Vec<usize>> {
    let mut end = 0_isize;
    [0].iter()
        .chain(lens)
        .map(|len| {
            end = end.checked_add_unsigned(*len)?;
            Some(end as usize)
        })
        .collect()
}

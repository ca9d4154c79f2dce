//! The calls on one array, which holds the owned items and the ghosts.
//!
//! By default the ghosts follow the owned items, so a call splits the array and goes on as its twin with two slices
//! does. In a halo that has places, the two ends of the links are different indices of the whole array.

use super::item_codec::{Codec, Read, Write};
use super::message::Kind;
use super::neighbours::{End, Neighbour, Neighbours};
use crate::check::error::{Error, ErrorKind, Problem};
use crate::layout::bytes::Bytes;
use crate::runtime::active::Active;
use std::ops::Range;

impl Neighbours {
    /// The problem with one array of `len` items.
    #[inline]
    fn array_problem(&self, len: usize) -> Option<Problem> {
        if self.has_places {
            return self.length_problem(End::Places, len);
        }
        (len.checked_sub(self.owned_len) != Some(self.ghost_count)).then(|| {
            let text = format!(
                "passes {len} items, but its halo has {} owned items and {} ghosts",
                self.owned_len, self.ghost_count
            );
            Problem::new(ErrorKind::LengthMismatch, text)
        })
    }

    /// Goes on if `len` items fit the halo. Otherwise this is a whole exchange, which tells the neighbours.
    #[inline]
    pub(super) fn check_array<C: Codec>(&self, active: &Active, len: usize) -> Result<(), Error> {
        match self.array_problem(len) {
            Some(problem) => Err(self.send_problem(self.call_with::<C>(active), problem)),
            None => Ok(()),
        }
    }

    /// The end that stands for `end` in the one array, and the part of the array that is its slice.
    #[inline]
    pub(super) fn in_array(&self, end: End) -> (End, Range<usize>) {
        match end {
            End::Owned => (end, 0..self.owned_len),
            _ if self.has_places => (End::Places, 0..self.owned_len),
            _ => (end, self.owned_len..self.owned_len + self.ghost_count),
        }
    }

    /// As [`Self::update`], on the one array.
    #[inline]
    pub(super) fn update_in_place<T, C: Write<T> + Read<T>>(
        &self,
        active: &Active,
        items: &mut [T],
        codec: &mut C,
    ) -> Result<(), Error> {
        self.check_array::<C>(active, items.len())?;
        if self.has_places {
            self.update_places(active, items, codec)
        } else {
            let (owned, ghosts) = items.split_at_mut(self.owned_len);
            self.update(active, owned, ghosts, codec)
        }
    }

    /// Copies the linked `items`, which must fit the halo, to the places of their ghosts.
    #[inline]
    fn update_places<T, C: Write<T> + Read<T>>(
        &self,
        active: &Active,
        items: &mut [T],
        codec: &mut C,
    ) -> Result<(), Error> {
        let call = self.call_with::<C>(active);
        if let Some(problem) = self.too_large(C::SIZE) {
            return Err(self.send_problem(call, problem));
        }
        // On a periodic axis that is not cut, a grid's rank is its own neighbour. The items of that link need no
        // message.
        let is_copied = |other: &Neighbour| {
            C::IS_DENSE && other.rank == call.comm.rank && other.owned.has_same_boxes(&other.places)
        };
        let copied = self.list.iter().position(is_copied);
        let sent = |index: usize| (Some(index) != copied).then_some(&self.list[index].owned);
        let len = |index: usize| sent(index).map_or(0, |owned| owned.len * C::SIZE);
        let fill = |index: usize, payload: &mut Bytes| {
            active.count_bytes(self.list[index].owned.len * C::SIZE);
            if let Some(owned) = sent(index) {
                owned.write(items, codec, payload);
            }
        };
        let (round, matched) = self.exchange_payloads(call, len, fill)?;
        for (index, (other, peer)) in self.list.iter().zip(&round.work.peers).enumerate() {
            if Some(index) == copied {
                other.owned.copy_within::<T, C>(&other.places, items);
            } else {
                // SAFETY: the neighbour has this codec (I10), and has written one item per link (I12).
                unsafe { (other.places).read(matched, peer.payload(Kind::Items), codec, items) };
            }
        }
        Ok(())
    }

    /// As [`Self::slice_at`], for the part of the one array `items` that stands for this `end`.
    #[inline]
    pub(super) fn slice_in_array<'a, D>(
        &self,
        end: End,
        items: &'a mut [D],
    ) -> Result<(End, &'a mut [D]), Problem> {
        if let Some(problem) = self.array_problem(items.len()) {
            return Err(problem);
        }
        let (end, part) = self.in_array(end);
        Ok((end, &mut items[part]))
    }
}

//! The calls on one array, which holds the owned items and the ghosts.
//!
//! By default the ghosts follow the owned items, so a call splits the array and goes on as its twin with two slices
//! does. In a halo that has places, the two ends of the links are different indices of the whole array.

use super::item_codec::{Codec, Read, Write};
use super::neighbours::{End, Neighbours};
use crate::check::error::{Error, ErrorKind, Problem};
use crate::runtime::active::Active;
use crate::sys::site::Site;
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
            let round = self.send_and_wait(active, (End::Owned, items), self.ghost_count, codec)?;
            self.receive_items(&round.work, (End::Places, items), codec)
        } else {
            let (owned, ghosts) = items.split_at_mut(self.owned_len);
            self.update(active, owned, ghosts, codec)
        }
    }

    /// As [`Self::finish`], into the one array.
    #[inline]
    pub(super) fn finish_in_place<D, C: Read<D>>(
        &self,
        site: Site,
        (to, items): (End, &mut [D]),
        codec: &mut C,
    ) -> Result<(), Error> {
        if let Some(problem) = self.array_problem(items.len()) {
            self.round.get().wait(site);
            return Err(problem.at(site));
        }
        let (to, part) = self.in_array(to);
        self.finish(site, (to, &mut items[part]), codec)
    }
}

//! `send_ragged`. A message has the lengths of the linked items, and then their values.
//!
//! It is one exchange, as after an error in a first of two only some ranks would go on to the second.

use super::item_codec::Copies;
use super::neighbours::Neighbours;
use crate::check::counts::{arrivals, total};
use crate::check::error::{Error, ErrorKind, Problem};
use crate::items::parts::{Counted, collect, starts};
use crate::layout::bytes::{Bytes, WORD, bytes_of, read_word, write_word};
use crate::layout::plain::Plain;
use crate::layout::wire::Whole;
use crate::sys::active::Active;

impl Neighbours {
    /// The ghosts must be in rank order, and there must be one of `lens` for each owned item unless
    /// there is a `problem`.
    pub(super) fn send_ragged<T: Whole>(
        &self,
        active: &Active,
        values: &[T],
        lens: &[usize],
        problem: Option<Problem>,
    ) -> Result<Counted<T>, Error> {
        let call = self.call_with::<Copies<T>>(active);
        if let Some(problem) = problem.or_else(|| wrong_sum(lens, values.len())) {
            return Err(self.refuse(call, problem));
        }
        let starts = starts(lens);
        let row = |item: usize| bytes_of(&values[starts[item]..][..lens[item]]);
        let len = |index: usize| {
            let items = self.list[index].owned.iter();
            items.map(|item| WORD + lens[item] * size_of::<T>()).sum()
        };
        let fill = |index: usize, payload: &mut Bytes| {
            active.count_bytes(payload.len());
            let items = &self.list[index].owned;
            let mut end = items.len * WORD;
            for (place, item) in items.iter().enumerate() {
                write_word(payload, place, lens[item] as u64);
                payload[end..][..row(item).len()].copy_from_slice(row(item));
                end += row(item).len();
            }
        };
        let mut round = self.round.get();
        Self::send(&mut round, call, None, len, fill);
        Self::complete(&mut round, active);
        let matched = round.work.compare()?;

        let messages = (self.list.iter().zip(&round.work.peers))
            .map(|(other, peer)| peer.payload().split_at(other.ghosts.len * WORD));
        let mut ghost_lens = Vec::with_capacity(self.ghost_count);
        for word in messages
            .clone()
            .flat_map(|(words, _)| words.chunks_exact(WORD))
        {
            // SAFETY: the neighbour is in `send_ragged` too, and has written a word for each link.
            ghost_lens.push(unsafe { read_word(word, 0) } as usize);
        }
        let len = arrivals(&ghost_lens).map_err(|problem| problem.at(active.site))?;
        let receive = |mut room: &mut Bytes| {
            for (_, rows) in messages {
                let part = room.split_off_mut(..rows.len());
                part.expect("the lengths cover the rows")
                    .copy_from_slice(rows);
            }
        };
        // SAFETY: after its lengths, each neighbour has written as many `T`s as they add up to.
        let arrived = unsafe { collect(Plain::WHOLE, matched, len, receive) };
        Ok((arrived, ghost_lens))
    }
}

fn wrong_sum(lens: &[usize], len: usize) -> Option<Problem> {
    let sum = total(lens);
    (sum != len as u128).then(|| {
        let text = format!("passes lengths that add up to {sum}, but {len} values");
        Problem::new(ErrorKind::InvalidCounts, text)
    })
}

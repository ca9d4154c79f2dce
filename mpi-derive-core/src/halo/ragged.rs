//! `send_ragged`. A message has the lengths of the linked items, and then their values.
//!
//! Both go in one exchange. With two, an error in the first would send only some ranks on to the second.

use super::item_codec::{Copies, Fields};
use super::message::Kind;
use super::neighbours::Neighbours;
use crate::check::counts::{arrivals, total};
use crate::check::error::{Error, ErrorKind, Problem};
use crate::items::parts::{Counted, collect, starts};
use crate::layout::bytes::Bytes;
use crate::layout::wire::Whole;
use crate::packed::bytes::bytes_of;
use crate::packed::copier::AllFields;
use crate::packed::proofs::Plain;
use crate::runtime::active::Active;

/// The bytes of an item's length in a message.
const LEN: usize = size_of::<usize>();

impl Neighbours {
    /// The ghosts must be in rank order. Unless there is a `problem`, `lens` must have one length for each owned
    /// item.
    pub(super) fn send_ragged<T: Whole>(
        &self,
        active: &Active,
        values: &[T],
        lens: &[usize],
        problem: Option<Problem>,
    ) -> Result<Counted<T>, Error> {
        let call = self.call_with::<Copies<T>>(active);
        if let Some(problem) = problem.or_else(|| wrong_sum(lens, values.len())) {
            return Err(self.send_problem(call, problem));
        }
        let starts = starts(lens);
        let row = |item: usize| bytes_of(&values[starts[item]..][..lens[item]]);
        let mut codec = Fields::<usize, AllFields>::NEW;
        let len = |index: usize| {
            let items = self.list[index].owned.iter();
            items.map(|item| LEN + lens[item] * size_of::<T>()).sum()
        };
        let fill = |index: usize, payload: &mut Bytes| {
            active.count_bytes(payload.len());
            let items = &self.list[index].owned;
            items.write(lens, &mut codec, payload);
            let mut end = items.len * LEN;
            for row in items.iter().map(row) {
                payload[end..][..row.len()].copy_from_slice(row);
                end += row.len();
            }
        };
        let (round, matched) = self.exchange_payloads(call, len, fill)?;

        let messages = self.list.iter().zip(&round.work.peers);
        let mut ghost_lens = vec![0; self.ghost_count];
        for (other, peer) in messages.clone() {
            // SAFETY: the neighbour is in `send_ragged` too (I10), and has written one length per link (I12).
            unsafe {
                (other.ghosts).read(
                    matched,
                    peer.payload(Kind::Items),
                    &mut codec,
                    &mut ghost_lens,
                )
            };
        }
        let len = arrivals(&ghost_lens).map_err(|problem| problem.at(active.site))?;
        let receive = |mut room: &mut Bytes| {
            for (other, peer) in messages {
                let rows = &peer.payload(Kind::Items)[other.ghosts.len * LEN..];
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

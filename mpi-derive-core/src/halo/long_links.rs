//! `update` on items without holes, which need not be packed.
//!
//! Past [`SHORT`] bytes, the items for a neighbour go in *bodies*, and the message only lists their
//! lengths. Long runs are sent from where they are, and ghosts that form one run are received in place.
//! That only happens once every neighbour's label has been seen, so an error still changes no ghost.

use super::indices::Indices;
use super::item_codec::{Read, Write};
use super::label::{self, Label, REFUSED, Way};
use super::neighbours::{Neighbour, Neighbours, Staging};
use crate::check::error::Error;
use crate::layout::bytes::{Bytes, WORD, bytes_of, read_word, write_word};
use crate::layout::plain::Matched;
use crate::reduce::packing::native;
use crate::sys::active::Active;
use crate::sys::comm::Comm;
use crate::sys::mailbox::{Mailbox, Sizes};
use crate::sys::message_buffer::MessageBuffer;
use crate::sys::outstanding::Outstanding;
use mpi::Rank;
use std::mem;
use std::ops::Range;

/// Up to here, one message and two copies take less time than two messages.
const SHORT: usize = 32 << 10;
/// The classes of message from here on are those whose length is also bounded by [`SHORT`].
const FIRST_CLASS: usize = 47;

/// The runs of `indices` if each is worth a body of its own, and otherwise none.
fn long_runs(indices: &Indices, size: usize) -> &[Range<usize>] {
    let most = (indices.len * size / (SHORT / 2)).min(u8::MAX.into());
    if indices.runs.len() <= most {
        &indices.runs
    } else {
        &[]
    }
}

impl Neighbour {
    /// Whether the items at this `end`, of this `size`, go in bodies. Both ranks find the same.
    #[inline]
    fn is_long(&self, own_rank: Rank, end: usize, size: usize) -> bool {
        self.rank != own_rank && self.ends[end].len * size > SHORT
    }
}

impl Neighbours {
    /// Copies the linked `owned` items to their `ghosts`.
    #[inline]
    pub(crate) fn update<T, C: Write<T> + Read<T>>(
        &mut self,
        active: &Active,
        owned: &[T],
        ghosts: &mut [T],
        codec: &mut C,
    ) -> Result<(), Error> {
        let label = Label::of_codec(Way::Update, codec);
        if const { !C::IS_DENSE } {
            return self.exchange(active, label, (owned, ghosts), codec);
        }
        let fits = self.require_lens(active.site, Way::Update, [owned.len(), ghosts.len()]);
        let (rank, bound) = (self.rank, const { C::SIZE.next_power_of_two() });
        let is_long = |other: &Neighbour, end: usize| other.is_long(rank, end, C::SIZE);
        let bodies = |other: &Neighbour| match fits.is_ok() && is_long(other, 0) {
            true => long_runs(&other.ends[0], C::SIZE).len().max(1),
            false => 0,
        };

        let sizes = |index: usize| {
            let (other, bodies) = (&self.list[index], bodies(&self.list[index]));
            let sent = if bodies > 0 || fits.is_err() {
                bodies * WORD
            } else {
                other.ends[0].len * C::SIZE
            };
            Sizes {
                sent,
                bodies: bodies as u8,
                most_received: (other.ends[1].len * bound).min(SHORT),
            }
        };
        let write = |index: usize, message: &mut Bytes| {
            let (other, sent) = (&self.list[index], &self.list[index].ends[0]);
            active.count_bytes(sent.len * C::SIZE);
            match bodies(other) {
                0 if fits.is_err() => {}
                0 => sent.write(owned, codec, message),
                1 => write_word(message, 0, (sent.len * C::SIZE) as u64),
                _ => sent.runs.iter().enumerate().for_each(|(place, run)| {
                    write_word(message, place, (run.len() * C::SIZE) as u64)
                }),
            }
        };
        let heading = label.heading(
            active,
            FIRST_CLASS + bound.min(SHORT).ilog2() as usize,
            if fits.is_ok() { 0 } else { REFUSED },
        );
        let mut mailbox = self.mailbox.get();
        mailbox.start(active, heading, || label.topic(active.site), sizes, write);

        let has_bodies = fits.is_ok()
            && self
                .list
                .iter()
                .any(|other| is_long(other, 0) || is_long(other, 1));
        let matched = match self.address.as_ref().filter(|_| has_bodies) {
            Some(address) => self.staging.move_bodies(
                &address.channel.comm(active),
                &self.list,
                &mut mailbox,
                (owned, ghosts),
                codec,
            )?,
            None => {
                mailbox.advance(active, true);
                fits.and_then(|()| label::compare(&mailbox, rank, self.ranks()))?
            }
        };
        for (index, other) in self
            .list
            .iter()
            .enumerate()
            .filter(|(_, other)| !is_long(other, 1))
        {
            // SAFETY: the neighbour has this codec, and has written one item per link.
            unsafe { other.ends[1].read(matched, mailbox.received(index).items, codec, ghosts) };
        }
        Ok(())
    }
}

impl Staging {
    /// Completes a round in which some links are long, and updates the ghosts of those.
    fn move_bodies<T, C: Write<T> + Read<T>>(
        &mut self,
        comm: &Comm,
        list: &[Neighbour],
        mailbox: &mut Mailbox,
        (owned, ghosts): (&[T], &mut [T]),
        codec: &mut C,
    ) -> Result<Matched, Error> {
        if self.outgoing.is_empty() {
            self.outgoing
                .resize_with(list.len(), MessageBuffer::default);
            self.incoming
                .extend((0..list.len()).map(|index| (index, MessageBuffer::default())));
            self.incoming
                .sort_by_key(|(index, _)| list[*index].ends[1].iter().next());
        }
        let (tag, is_long) = (mailbox.body_tag(), |other: &Neighbour, end| {
            other.is_long(comm.rank, end, C::SIZE)
        });
        let sent = list
            .iter()
            .zip(&mut self.outgoing)
            .filter(|(other, _)| is_long(other, 0))
            .flat_map(|(other, buffer)| {
                let (runs, len) = (
                    long_runs(&other.ends[0], C::SIZE),
                    other.ends[0].len * C::SIZE,
                );
                if runs.is_empty() {
                    buffer.reset(len, len);
                    other.ends[0].write(owned, codec, buffer.get_mut());
                }
                let packed = runs.is_empty().then(|| MessageBuffer::get(buffer));
                runs.iter()
                    .map(|run| bytes_of(&owned[run.clone()]))
                    .chain(packed)
                    .map(|body| (other.rank, body))
            });
        let matched = comm.sending(tag, sent, || {
            mailbox.await_messages(comm.active);
            let outcome = label::compare(mailbox, comm.rank, list.iter().map(|other| other.rank));
            if outcome.is_ok() {
                mailbox.claim_bodies();
                // SAFETY: the items are dense, and the neighbours send whole ones of this type.
                let (mut rest, mut passed) = (unsafe { native(ghosts) }, 0);
                let long = self
                    .incoming
                    .iter_mut()
                    .filter(|(index, _)| is_long(&list[*index], 1));
                let bodies = long.flat_map(|(index, buffer)| {
                    let (other, lens) = (&list[*index], mailbox.received(*index).items);
                    let len = other.ends[1].len * C::SIZE;
                    let mut room = if let [run] = &other.ends[1].runs[..] {
                        let gap = (run.start - mem::replace(&mut passed, run.end)) * C::SIZE;
                        &mut rest.split_off_mut(..gap + len).unwrap_or_default()[gap..]
                    } else {
                        buffer.reset(len, len);
                        buffer.get_mut()
                    };
                    (0..).map_while(move |place| {
                        // SAFETY: the message lists lengths that add up to that of the room.
                        let len = (!room.is_empty()).then(|| unsafe { read_word(lens, place) })?;
                        Some((other.rank, room.split_off_mut(..len as usize)?))
                    })
                });
                comm.scope(tag, |scope| {
                    bodies.for_each(|(rank, body)| scope.receive(rank, body))
                });
            }
            // A neighbour can't return before its bodies are taken, or discarded here.
            mailbox.advance(comm.active, true);
            outcome
        })?;
        for (index, buffer) in &self.incoming {
            if is_long(&list[*index], 1) && list[*index].ends[1].runs.len() != 1 {
                // SAFETY: the neighbour has this codec, and has sent one item per link.
                unsafe { list[*index].ends[1].read(matched, buffer.get(), codec, ghosts) };
            }
        }
        Ok(matched)
    }
}

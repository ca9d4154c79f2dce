//! What travels with the check, and how the messages of two ranks become one.

use super::header::{HEADER, Header, NO_PAYLOAD, PROBLEM};
use crate::layout::bytes::Bytes;
use crate::layout::fingerprint::mix;
use crate::packed::buffer::Buffer;
use crate::packed::bytes::{bytes_of, read, write};
use crate::packed::operand::Erased;
use crate::packed::proofs::Matched;
use crate::sys::abort::combining;
use bytemuck::{Pod, Zeroable};
use mpi::Rank;

/// The most bytes that one rank can add to a list.
pub(crate) const LONGEST_LIST: usize = 16 << 10;
/// The bytes of a [`Count`] in a message.
pub(super) const COUNT: usize = size_of::<Count>();

pub(crate) enum Payload<'a, 'b> {
    Nothing,
    /// Every rank gets the combination of all ranks' values.
    Values(&'a mut Erased<'b>),
    /// Every rank gets a list of what all ranks have in these parts, with the ranks in any order.
    ForAll(&'a [&'a Bytes]),
    /// A number for each rank. Each that is not 0 reaches its rank, in a list of [`Count`]s that may also hold
    /// other ranks' counts.
    Counts(&'a [usize]),
}

/// A number on its way from one rank to another.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Count {
    pub(super) source: u32,
    pub(super) destination: u32,
    pub(super) number: u64,
}

impl Count {
    #[inline]
    pub(super) fn new(source: usize, destination: usize, number: usize) -> Self {
        Self {
            source: source as u32,
            destination: destination as u32,
            number: number as u64,
        }
    }

    /// # Safety
    ///
    /// `list` must be made of counts.
    #[inline]
    pub(super) unsafe fn all_in(list: &Bytes) -> impl Iterator<Item = Self> {
        // SAFETY: the caller has promised that each chunk is a count, and a count has no padding.
        list.chunks_exact(COUNT).map(|count| unsafe { read(count) })
    }
}

/// A check under way. A *message* is a header and a payload.
pub(super) struct Joining<'a, 'b> {
    /// The joined header of the ranks that this one has heard from so far, directly or through others.
    pub(super) header: Header,
    payload: Payload<'a, 'b>,
}

impl<'a, 'b> Joining<'a, 'b> {
    /// Starts a check. The payload's kind and size go into the digest, so ranks that differ in those never agree.
    #[inline]
    pub(super) fn new(mut header: Header, payload: Payload<'a, 'b>) -> Self {
        let kind = match &payload {
            Payload::Nothing => return Self { header, payload },
            Payload::ForAll(_) => 0,
            Payload::Counts(_) => 1,
            Payload::Values(values) => 2 + values.len * values.facts.size,
        };
        header.digest = mix(header.digest, kind as u64).max(1);
        Self { header, payload }
    }

    /// Whether the ranks so far agree, and all their payloads are there.
    #[inline]
    fn is_intact(&self) -> bool {
        !self.header.is_mismatch() && self.header.notes & (PROBLEM | NO_PAYLOAD) == 0
    }

    pub(super) fn is_routed(&self) -> bool {
        matches!(self.payload, Payload::Counts(_)) && self.is_intact()
    }

    /// Writes this `rank`'s own payload to `message`, after room for the header.
    #[inline]
    pub(super) fn start(&mut self, rank: Rank, message: &mut Buffer) {
        let source = rank as usize;
        message.reset(HEADER);
        match &mut self.payload {
            Payload::Nothing => {}
            Payload::Values(values) => {
                message.reset(HEADER + values.len * values.facts.size);
                return values.pack(0, &mut message.get_mut()[HEADER..]);
            }
            Payload::ForAll(parts) => parts
                .iter()
                .for_each(|part| message.extend(&part[..part.len().min(LONGEST_LIST + 1)])),
            Payload::Counts(numbers) => {
                let all = numbers.iter().enumerate();
                let sent = all.filter(|(rank, number)| **number > 0 && *rank != source);
                for (destination, number) in sent.take(LONGEST_LIST / COUNT + 1) {
                    message.extend(bytes_of(&[Count::new(source, destination, *number)]));
                }
            }
        }
        self.limit(message, HEADER + LONGEST_LIST);
    }

    /// Gives up on the payload if `message` is longer than `most`. The note that says so must still reach every
    /// rank, so call this before the message is sent.
    #[inline]
    pub(super) fn limit(&mut self, message: &Buffer, most: usize) {
        self.header.notes |= if message.get().len() > most {
            NO_PAYLOAD
        } else {
            0
        };
    }

    /// Writes the header, and drops a payload that is of no more use.
    #[inline(always)]
    pub(super) fn seal(&self, message: &mut Buffer) {
        if !self.is_intact() {
            message.reset(HEADER);
        }
        let header = self.header.with_len(message.get().len() - HEADER);
        write(message.get_mut(), &header);
    }

    /// Joins the header of the message in `bytes`, and gives the length of that message.
    ///
    /// # Safety
    ///
    /// `bytes` must start with a header, of any call.
    #[inline]
    pub(super) unsafe fn join_header(&mut self, bytes: &Bytes) -> usize {
        // SAFETY: the caller has promised that the bytes start with a header, which has no padding.
        let header = unsafe { read::<Header>(bytes) };
        self.header = self.header.join(header);
        HEADER + header.len as usize
    }

    /// Adds the payload of `other` to that of `message`. `other` is from the ranks just before those of `message`
    /// if it `is_earlier`, and otherwise from those just after.
    ///
    /// # Safety
    ///
    /// Each of the two must be this rank's own message, or one whose header it has [joined](Self::join_header).
    #[inline(always)]
    pub(super) unsafe fn add(&self, message: &mut Buffer, other: &Bytes, is_earlier: bool) {
        if !self.is_intact() {
            return;
        }
        let Payload::Values(values) = &self.payload else {
            return message.extend(&other[HEADER..]);
        };
        // SAFETY: both headers have this rank's digest, which covers the type (I10).
        let combiner = values.combiner(unsafe { Matched::assume() });
        let (own, other) = (&mut message.get_mut()[HEADER..], &other[HEADER..]);
        combining(values.facts.type_name, || {
            if is_earlier {
                // SAFETY: the digest also covers the length, so both have equally many packed values (I10).
                unsafe { combiner.prepend(other, own) }
            } else {
                // SAFETY: likewise.
                unsafe { combiner.append(own, other) }
            }
        });
    }
}

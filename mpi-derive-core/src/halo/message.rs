//! What a link's message holds: a header, perhaps a preamble, and the payload. The bytes are the same whatever
//! carries them.

use crate::check::header::{HAS_PREAMBLE, HEADER, Header, IS_NOTICE, LISTS_RUNS, PROBLEM};
use crate::check::identity::Identity;
use crate::layout::bytes::Bytes;
use crate::packed::bytes::{read, write};
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// Follows the header in the first message of a call that is new to the neighbour, and in any message that does
/// not fit the room of its receive.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Preamble {
    /// The bytes of the payload, which may be too many for the header.
    len: u64,
    identity: Identity,
}

/// What the payload of a message is. The notes of its header say so.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// What the call sends for the linked items.
    Items,
    /// A word for each run of items, with its bytes. The runs follow as messages of their own.
    RunLengths,
    /// The sender's error.
    Error,
}

impl Kind {
    #[inline]
    fn note(self) -> u8 {
        match self {
            Self::Items => 0,
            Self::RunLengths => LISTS_RUNS,
            Self::Error => PROBLEM,
        }
    }

    #[inline]
    fn of(header: Header) -> Self {
        match header.notes & (LISTS_RUNS | PROBLEM) {
            0 => Self::Items,
            LISTS_RUNS => Self::RunLengths,
            _ => Self::Error,
        }
    }
}

/// Whether two headers name one call.
#[inline]
pub(super) fn is_same_call(first: Header, second: Header) -> bool {
    (first.digest, first.site) == (second.digest, second.site)
}

/// A message that is about to be written.
pub(super) struct Draft<'a> {
    pub(super) header: Header,
    pub(super) identity: &'a Identity,
    pub(super) has_preamble: bool,
    pub(super) kind: Kind,
    pub(super) payload_len: usize,
}

impl Draft<'_> {
    /// The bytes of the whole message.
    #[inline]
    pub(super) fn len(&self) -> usize {
        payload_start(self.has_preamble) + self.payload_len
    }

    /// Writes the message to the start of `room`. `fill` writes the payload.
    #[inline]
    pub(super) fn write(&self, room: &mut Bytes, fill: impl FnOnce(&mut Bytes)) {
        fill(&mut room[payload_start(self.has_preamble)..self.len()]);
        let mut header = self.header;
        header.notes |= self.kind.note();
        if self.has_preamble {
            header.notes |= HAS_PREAMBLE;
            let preamble = Preamble {
                len: self.payload_len as u64,
                identity: *self.identity,
            };
            write(&mut room[HEADER..], &preamble);
        } else {
            header = header.with_len(self.payload_len);
        }
        write(room, &header);
    }
}

/// The bytes of a message before its payload.
#[inline]
pub(super) fn payload_start(has_preamble: bool) -> usize {
    HEADER + usize::from(has_preamble) * size_of::<Preamble>()
}

/// Stands where the neighbour expects a message, and says where the message is instead.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Notice {
    /// Has the note [`IS_NOTICE`], and nothing else.
    header: Header,
    /// The message's buffer among the sender's shared memory. Empty if the message goes by MPI.
    start: u64,
    end: u64,
}

impl Notice {
    pub(super) fn of_buffer(bytes: Range<usize>) -> Self {
        Self {
            header: Header {
                notes: IS_NOTICE,
                ..Header::zeroed()
            },
            start: bytes.start as u64,
            end: bytes.end as u64,
        }
    }

    pub(super) fn of_mpi() -> Self {
        Self::of_buffer(0..0)
    }

    /// The notice that has `arrived`, or `None` for a message.
    ///
    /// # Safety
    ///
    /// The bytes must start with a notice, or with the header of a message.
    #[inline]
    pub(super) unsafe fn read(arrived: &Bytes) -> Option<Self> {
        // SAFETY: a notice starts with a header too.
        let header: Header = unsafe { read(arrived) };
        // SAFETY: only a notice has that note.
        (header.notes & IS_NOTICE != 0).then(|| unsafe { read(arrived) })
    }

    /// The bytes of the message's buffer, or `None` if the message goes by MPI.
    pub(super) fn buffer(self) -> Option<Range<usize>> {
        Some(self.start as usize..self.end as usize).filter(|bytes| !bytes.is_empty())
    }
}

/// What a neighbour's last message says of itself.
pub(super) struct Received {
    pub(super) header: Header,
    pub(super) kind: Kind,
    /// Where the payload is in the message.
    pub(super) payload: Range<usize>,
    /// The identity of each call that the neighbour has made on this link, for explaining a mismatch.
    callers: Vec<Identity>,
}

impl Received {
    pub(super) fn nothing() -> Self {
        Self {
            header: Header::zeroed(),
            kind: Kind::Items,
            payload: 0..0,
            callers: Vec::new(),
        }
    }

    /// Reads the header and any preamble of the neighbour's next `message`.
    ///
    /// # Safety
    ///
    /// `message` must start with the bytes that [`Draft::write`] has put before the payload.
    #[inline]
    pub(super) unsafe fn read(&mut self, message: &Bytes) {
        // SAFETY: the caller has promised that the message starts with a header.
        self.header = unsafe { read(message) };
        self.kind = Kind::of(self.header);
        self.payload = HEADER..HEADER + self.header.len as usize;
        if self.header.notes & HAS_PREAMBLE != 0 {
            // SAFETY: the note says that a preamble has been written, and the caller has promised that it is here.
            let Preamble { len, identity } = unsafe { read(&message[HEADER..]) };
            let start = payload_start(true);
            self.payload = start..start + len as usize;
            (self.callers).retain(|known| !is_same_call(known.header, identity.header));
            self.callers.push(identity);
        }
    }

    /// The identity of the call that has sent the message.
    pub(super) fn caller(&self) -> &Identity {
        let caller = (self.callers.iter()).find(|known| is_same_call(known.header, self.header));
        caller.expect("a neighbour's first message for a call has a preamble")
    }
}

//! Writing tags, numbers and text to pieces.

use super::tags::*;
use std::mem;

/// The most bytes in a piece.
const PIECE: usize = 1 << 16;
/// The most bytes in a tag and its number, and one for the end of the piece.
const LONGEST: usize = 18;
/// The bytes that [`Writer::roomy`] starts with.
const ROOMY: usize = 256;

/// Where full pieces go.
pub(crate) enum Sink<'a> {
    /// Each piece is passed to this function.
    Pass(&'a mut dyn FnMut(&[u8])),
    /// The pieces are kept for the result of [`Writer::finish`].
    Keep(Vec<Vec<u8>>),
}

pub(super) struct Writer<'a> {
    /// The current piece, whose whole length is room to write to. It doubles until it is the `longest`, and is
    /// passed on when that is full.
    piece: Vec<u8>,
    written: usize,
    longest: usize,
    sink: Sink<'a>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(sink: Sink<'a>) -> Self {
        Self {
            piece: vec![0; 64],
            written: 0,
            longest: PIECE,
            sink,
        }
    }

    /// Makes a single piece of any length, which starts with `prefix`.
    pub(super) fn unbroken(mut prefix: Vec<u8>) -> Self {
        let written = prefix.len();
        prefix.resize(2 * written + LONGEST, 0);
        Self {
            piece: prefix,
            written,
            longest: usize::MAX,
            sink: Sink::Keep(Vec::new()),
        }
    }

    /// Makes a single piece of any length, and has room for a short value from the start.
    pub(super) fn roomy() -> Self {
        let mut writer = Self::unbroken(Vec::with_capacity(ROOMY));
        writer.piece.resize(ROOMY, 0);
        writer
    }

    /// Ends the last piece with this byte, and gives the pieces that were kept.
    pub(super) fn finish(mut self, end: u8) -> Vec<Vec<u8>> {
        self.pass_on(end);
        match self.sink {
            Sink::Pass(_) => Vec::new(),
            Sink::Keep(pieces) => pieces,
        }
    }

    /// Gives what has been written to this piece, and empties the piece.
    #[inline]
    pub(super) fn take(&mut self) -> &[u8] {
        &self.piece[..mem::take(&mut self.written)]
    }

    fn pass_on(&mut self, end: u8) {
        self.piece.truncate(mem::take(&mut self.written));
        self.piece.push(end);
        match &mut self.sink {
            Sink::Pass(pass) => pass(&self.piece),
            Sink::Keep(pieces) => {
                self.piece.shrink_to_fit();
                pieces.push(mem::take(&mut self.piece));
            }
        }
    }

    #[cold]
    fn make_room(&mut self) {
        let len = if self.piece.len() < self.longest {
            2 * self.piece.len()
        } else {
            self.pass_on(MORE);
            self.longest
        };
        self.piece.resize(len, 0);
    }

    /// Writes `tag`, and keeps the first `len` of `bytes` after it.
    #[inline(always)]
    pub(super) fn tagged<const N: usize>(&mut self, tag: u8, bytes: [u8; N], len: usize) {
        loop {
            let at = self.written;
            if let Some(room) = self.piece.get_mut(at..at.wrapping_add(LONGEST)) {
                room[0] = tag;
                room[1..=N].copy_from_slice(&bytes);
                self.written = at + 1 + len;
                return;
            }
            self.make_room();
        }
    }

    #[inline(always)]
    pub(super) fn tag(&mut self, tag: u8) {
        self.tagged(tag, [], 0);
    }

    /// Writes `number` in as few bytes as it needs, after `tag` plus that many.
    #[inline(always)]
    pub(super) fn trimmed(&mut self, tag: u8, number: u64) {
        let len = bytes_in(number);
        self.tagged(tag + len, number.to_le_bytes(), len.into());
    }

    #[inline(always)]
    pub(super) fn number(&mut self, number: u64) {
        if number < u64::from(UNSIGNED) {
            self.tag(number as u8)
        } else {
            self.trimmed(UNSIGNED, number)
        }
    }

    /// Writes `tag` and `number` to one piece.
    #[inline(always)]
    pub(super) fn counted(&mut self, tag: u8, number: u64) {
        if number < u64::from(UNSIGNED) {
            return self.tagged(tag, [number as u8], 1);
        }
        let (mut bytes, len) = ([0; 9], bytes_in(number));
        bytes[0] = UNSIGNED + len;
        bytes[1..].copy_from_slice(&number.to_le_bytes());
        self.tagged(tag, bytes, 1 + usize::from(len));
    }

    #[inline]
    pub(super) fn text(&mut self, tag: u8, mut bytes: &[u8]) {
        self.counted(tag, bytes.len() as u64);
        loop {
            let room = &mut self.piece[self.written..];
            let fitting;
            (fitting, bytes) = bytes.split_at(bytes.len().min(room.len() - 1));
            room[..fitting.len()].copy_from_slice(fitting);
            self.written += fitting.len();
            if bytes.is_empty() {
                return;
            }
            self.make_room();
        }
    }
}

#[inline(always)]
fn bytes_in(number: u64) -> u8 {
    (u64::BITS - number.leading_zeros()).div_ceil(8) as u8
}

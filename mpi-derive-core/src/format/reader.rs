//! Reading tags, numbers and text from pieces, which may be any bytes at all.

use super::fault::Fault;
use super::tags::*;
use std::mem;

/// Replaces its argument by the next piece.
pub(crate) type Source<'a> = &'a mut dyn FnMut(&mut Vec<u8>);

pub(super) struct Reader<'a> {
    source: Option<Source<'a>>,
    piece: Vec<u8>,
    read: usize,
    /// The last byte of this piece.
    end: u8,
    /// Set once nothing more may be read.
    pub(super) is_spoiled: bool,
    /// The reason why the reader is spoiled, if that says more than a visitor's error would.
    fault: Option<Fault>,
    /// Holds text that spans pieces.
    joined: Vec<u8>,
    /// The offset that [`Self::rewind`] goes back to. It is in the first of the `past` pieces, or in this piece if
    /// there is none.
    mark: Option<usize>,
    /// The whole pieces that were read since the mark.
    past: Vec<Vec<u8>>,
    /// The whole pieces to read again, with the next one last.
    again: Vec<Vec<u8>>,
}

/// The most items that a visitor is told to expect before they have arrived.
const MOST_EXPECTED: usize = 1 << 17;

/// For each number of bytes from 0 to 8, the mask of that many low bytes.
const MASKS: [u64; 9] = {
    let (mut masks, mut len) = ([0; 9], 1);
    while len < masks.len() {
        masks[len] = masks[len - 1] << 8 | 0xff;
        len += 1;
    }
    masks
};

#[cold]
pub(super) fn malformed() -> Fault {
    Fault::new("its `Deserialize` does not read what its `Serialize` wrote")
}

impl<'a> Reader<'a> {
    pub(super) fn new(source: Option<Source<'a>>) -> Self {
        Self {
            source,
            piece: Vec::new(),
            read: 0,
            end: MORE,
            is_spoiled: false,
            fault: None,
            joined: Vec::new(),
            mark: None,
            past: Vec::new(),
            again: Vec::new(),
        }
    }

    /// Reads these pieces.
    pub(super) fn over(mut pieces: Vec<Vec<u8>>) -> Self {
        pieces.reverse();
        Self {
            again: pieces,
            ..Self::new(None)
        }
    }

    /// Keeps the pieces from here on, for [`Self::rewind`].
    #[inline]
    pub(super) fn mark(&mut self) {
        self.past.clear();
        self.mark = Some(self.read);
    }

    /// Goes back to the mark.
    pub(super) fn rewind(&mut self) {
        self.again.push(mem::take(&mut self.piece));
        self.again.last_mut().expect("just pushed").push(self.end);
        self.again.extend(self.past.drain(..).rev());
        self.piece = self.again.pop().unwrap_or_default();
        self.end = self.piece.pop().unwrap_or(FAILED);
        (self.read, self.is_spoiled, self.fault) = (self.mark.unwrap_or(0), false, None);
    }

    /// Takes the remaining pieces. It is a fault if they hold anything, or say that there is no value.
    pub(super) fn finish<R>(mut self, result: Result<R, Fault>) -> Result<R, Fault> {
        self.mark = None;
        let mut left_over = self.is_spoiled || self.read < self.piece.len();
        while self.next_piece().is_ok() {
            left_over |= !self.piece.is_empty();
        }
        match (self.fault, result) {
            _ if self.end == FAILED => Err(Fault::at_sender()),
            (Some(fault), _) => Err(fault),
            (_, Ok(_)) if left_over => Err(malformed()),
            (_, result) => result,
        }
    }

    /// Makes all further reads fail, and `fault` the outcome.
    pub(super) fn fail(&mut self, fault: Fault) {
        (self.is_spoiled, self.read) = (true, self.piece.len());
        self.fault.get_or_insert(fault);
    }

    #[cold]
    fn next_piece(&mut self) -> Result<(), Fault> {
        if self.end != MORE {
            return Err(malformed());
        }
        if self.mark.is_some() {
            self.piece.push(self.end);
            self.past.push(mem::take(&mut self.piece));
        }
        match (self.again.pop(), &mut self.source) {
            (Some(piece), _) => self.piece = piece,
            (None, Some(source)) => source(&mut self.piece),
            (None, None) => self.piece.clear(),
        }
        (self.end, self.read) = (self.piece.pop().unwrap_or(FAILED), 0);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn peek(&mut self) -> Result<u8, Fault> {
        match self.piece.get(self.read) {
            Some(tag) => Ok(*tag),
            None => self.peek_further(),
        }
    }

    #[cold]
    fn peek_further(&mut self) -> Result<u8, Fault> {
        if self.is_spoiled {
            return Err(malformed());
        }
        while self.read == self.piece.len() {
            self.next_piece()?;
        }
        Ok(self.piece[self.read])
    }

    #[inline]
    pub(super) fn tag(&mut self) -> Result<u8, Fault> {
        let tag = self.peek()?;
        self.read += 1;
        Ok(tag)
    }

    /// Takes the tag that has been peeked at.
    #[inline(always)]
    pub(super) fn skip(&mut self) {
        self.read += 1;
    }

    /// Takes the `END` of a value that has been read. If something else comes, all further reads fail.
    #[inline(always)]
    pub(super) fn close(&mut self) {
        match self.piece.get(self.read) {
            Some(&END) => self.read += 1,
            _ => self.close_further(),
        }
    }

    #[cold]
    fn close_further(&mut self) {
        if !matches!(self.tag(), Ok(END)) {
            (self.is_spoiled, self.read) = (true, self.piece.len());
        }
    }

    /// Takes the next tag if it is this one.
    #[inline]
    pub(super) fn take_if(&mut self, tag: u8) -> Result<bool, Fault> {
        let is_next = self.peek()? == tag;
        if is_next {
            self.skip();
        }
        Ok(is_next)
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let bytes = self
            .piece
            .get(self.read..)
            .and_then(<[u8]>::first_chunk)
            .ok_or_else(malformed)?;
        self.read += N;
        Ok(*bytes)
    }

    /// A number of `len` bytes, up to 8.
    #[inline]
    pub(super) fn trimmed(&mut self, len: u8) -> Result<u64, Fault> {
        let bytes = self
            .piece
            .get(self.read..)
            .and_then(|rest| rest.get(..len.into()));
        let bytes = bytes.ok_or_else(malformed)?;
        self.read += bytes.len();
        Ok(bytes
            .iter()
            .rev()
            .fold(0, |high, byte| high << 8 | u64::from(*byte)))
    }

    #[inline(always)]
    pub(super) fn number(&mut self) -> Result<u64, Fault> {
        self.quick_number().map_or_else(|| self.last_number(), Ok)
    }

    #[cold]
    fn last_number(&mut self) -> Result<u64, Fault> {
        match self.tag()? {
            small @ ..UNSIGNED => Ok(small.into()),
            tag @ ..=LAST_UNSIGNED => self.trimmed(tag - UNSIGNED),
            _ => Err(malformed()),
        }
    }

    /// The next tag and the eight bytes after it, unless the piece ends sooner. Nothing is taken.
    #[inline(always)]
    fn ahead(&self) -> Option<(u8, u64)> {
        let [tag, word @ ..] = *self
            .piece
            .get(self.read..self.read.wrapping_add(9))?
            .first_chunk::<9>()?;
        Some((tag, u64::from_le_bytes(word)))
    }

    /// Takes a number if one comes next, and is not near the end of the piece. The same goes for the
    /// other `quick` methods, which have no way to fail and so are short enough to be inlined.
    #[inline(always)]
    pub(super) fn quick_number(&mut self) -> Option<u64> {
        match self.ahead()?.0 {
            small @ ..UNSIGNED => {
                self.skip();
                Some(small.into())
            }
            _ => self.quick_trimmed(UNSIGNED),
        }
    }

    /// A number whose tag is `first` plus its length.
    #[inline(always)]
    pub(super) fn quick_trimmed(&mut self, first: u8) -> Option<u64> {
        let (tag, word) = self.ahead()?;
        let len = usize::from(tag.wrapping_sub(first));
        let number = word & MASKS.get(len)?;
        self.read += 1 + len;
        Some(number)
    }

    #[inline(always)]
    pub(super) fn quick_float(&mut self) -> Option<f64> {
        let (_, bits) = self.ahead().filter(|(tag, _)| *tag == F64)?;
        self.read += 9;
        Some(f64::from_bits(bits))
    }

    /// How many items of a sequence or a map to expect, if that is known. Damaged bytes can't make it huge.
    #[inline(always)]
    pub(super) fn len(&mut self) -> Result<Option<usize>, Fault> {
        let most = if self.end == MORE {
            MOST_EXPECTED
        } else {
            self.piece.len()
        };
        Ok((self.number()? as usize)
            .checked_sub(1)
            .map(|len| len.min(most)))
    }

    #[inline]
    pub(super) fn bytes(&mut self) -> Result<&[u8], Fault> {
        let len = self.number()? as usize;
        if len > self.piece.len() - self.read {
            return self.bytes_across(len);
        }
        self.read += len;
        Ok(&self.piece[self.read - len..self.read])
    }

    #[inline]
    pub(super) fn text(&mut self) -> Result<&str, Fault> {
        str::from_utf8(self.bytes()?).map_err(Fault::new)
    }

    /// The buffer grows with what arrives, not with what `len` claims.
    #[cold]
    fn bytes_across(&mut self, len: usize) -> Result<&[u8], Fault> {
        self.joined.clear();
        while self.joined.len() < len {
            self.peek()?;
            let end = self
                .piece
                .len()
                .min(self.read.saturating_add(len - self.joined.len()));
            self.joined.extend_from_slice(&self.piece[self.read..end]);
            self.read = end;
        }
        Ok(&self.joined)
    }
}

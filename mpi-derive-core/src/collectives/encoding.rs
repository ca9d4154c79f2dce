//! A serde value as pieces of postcard's format.
//!
//! A piece can be sent as soon as it is full, so encoding overlaps decoding, and MPI's 2 GiB limit on
//! a message never applies. A piece's last byte says what follows.

use bumpalo::Bump;
use postcard::{de_flavors, ser_flavors};
use serde::Serialize;
use serde::de::DeserializeOwned;

const PIECE: usize = 1 << 16;

const MORE: u8 = 0;
const LAST: u8 = 1;
const FAILED: u8 = 2;

/// A rank's value so far.
pub(super) type State<T> = Result<T, Failure>;

/// Why a rank has no value.
pub(super) enum Failure {
    Here(String),
    Elsewhere,
}

fn failure<T>(action: &str, error: &postcard::Error) -> Failure {
    let cause = match error {
        // postcard does not keep the text of these.
        postcard::Error::SerdeSerCustom | postcard::Error::SerdeDeCustom => {
            "its serde code returned an error".to_owned()
        }
        _ => format!(
            "{error}; the format is not self-describing, so serde's `flatten`, `untagged`, `tag` and \
             `skip_serializing_if` don't work"
        ),
    };
    Failure::Here(format!(
        "could not {action} a `{}`: {cause}",
        std::any::type_name::<T>()
    ))
}

/// Fails if encoding `value` would.
pub(super) fn check<T: Serialize>(value: &T) -> Result<(), Failure> {
    let size: postcard::Result<usize> =
        postcard::serialize_with_flavor(value, ser_flavors::Size::default());
    size.map(drop)
        .map_err(|error| failure::<T>("encode", &error))
}

/// Takes or supplies one piece.
type Port<'a> = &'a mut dyn FnMut(&mut Vec<u8>);

/// Gives `sink` the pieces of the value, or the news that there is none, and returns the value.
pub(super) fn encode<T: Serialize>(state: State<T>, sink: Port) -> State<T> {
    let sent = state.and_then(|value| {
        let writer = Writer {
            sink,
            piece: Vec::new(),
        };
        postcard::serialize_with_flavor(&value, writer)
            .map_err(|error| failure::<T>("encode", &error))?;
        Ok(value)
    });
    if sent.is_err() {
        sink(&mut vec![FAILED]);
    }
    sent
}

/// Takes from `source` all that `encode` made, whatever happens.
pub(super) fn decode<T: DeserializeOwned>(source: Port) -> State<T> {
    let mut reader = Reader {
        source,
        piece: Vec::new(),
        read: 0,
        end: MORE,
        joined: Vec::new(),
    };
    let lent = Bump::new();
    let value = T::deserialize(&mut postcard::Deserializer::from_flavor(Lender {
        reader: &mut reader,
        lent: &lent,
    }));
    let mut left_over = reader.read < reader.piece.len();
    while reader.next_piece().is_ok() {
        left_over |= !reader.piece.is_empty();
    }
    match value {
        _ if reader.end == FAILED => Err(Failure::Elsewhere),
        Err(error) => Err(failure::<T>("decode", &error)),
        Ok(_) if left_over => Err(failure::<T>(
            "decode",
            &postcard::Error::DeserializeBadEncoding,
        )),
        Ok(value) => Ok(value),
    }
}

struct Writer<'a> {
    sink: Port<'a>,
    piece: Vec<u8>,
}

impl Writer<'_> {
    fn flush(&mut self, end: u8) {
        self.piece.push(end);
        (self.sink)(&mut self.piece);
        self.piece.clear();
    }

    #[cold]
    fn write_across(&mut self, mut bytes: &[u8]) {
        while let Some(fitting) = bytes.split_off(..PIECE - 1 - self.piece.len()) {
            self.piece.extend_from_slice(fitting);
            self.flush(MORE);
        }
        self.piece.extend_from_slice(bytes);
    }
}

impl ser_flavors::Flavor for Writer<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        if self.piece.len() + bytes.len() < PIECE {
            self.piece.extend_from_slice(bytes);
        } else {
            self.write_across(bytes);
        }
        Ok(())
    }

    fn finalize(mut self) -> postcard::Result<()> {
        self.flush(LAST);
        Ok(())
    }
}

struct Reader<'a> {
    source: Port<'a>,
    piece: Vec<u8>,
    read: usize,
    end: u8,
    /// Holds bytes that span pieces.
    joined: Vec<u8>,
}

impl Reader<'_> {
    fn next_piece(&mut self) -> postcard::Result<()> {
        if self.end != MORE {
            return Err(postcard::Error::DeserializeUnexpectedEnd);
        }
        (self.source)(&mut self.piece);
        (self.end, self.read) = (self.piece.pop().unwrap_or(FAILED), 0);
        Ok(())
    }

    #[inline]
    fn take(&mut self, len: usize) -> postcard::Result<&[u8]> {
        if len > self.piece.len() - self.read {
            return self.take_across(len);
        }
        self.read += len;
        Ok(&self.piece[self.read - len..self.read])
    }

    #[cold]
    fn take_across(&mut self, len: usize) -> postcard::Result<&[u8]> {
        self.joined.clear();
        while self.joined.len() < len {
            if self.read == self.piece.len() {
                self.next_piece()?;
            }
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

/// A reader that can also lend bytes until decoding ends, as `deserialize_str` needs.
struct Lender<'de, 'a> {
    reader: &'de mut Reader<'a>,
    lent: &'de Bump,
}

impl<'de> de_flavors::Flavor<'de> for Lender<'de, '_> {
    type Remainder = ();
    type Source = ();

    #[inline]
    fn pop(&mut self) -> postcard::Result<u8> {
        Ok(self.reader.take(1)?[0])
    }

    fn try_take_n(&mut self, len: usize) -> postcard::Result<&'de [u8]> {
        Ok(self.lent.alloc_slice_copy(self.reader.take(len)?))
    }

    #[inline]
    fn try_take_n_temp<'s>(&'s mut self, len: usize) -> postcard::Result<&'s [u8]>
    where
        'de: 's,
    {
        self.reader.take(len)
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

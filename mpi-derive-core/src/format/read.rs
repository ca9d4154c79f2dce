//! Reading one whole value.
//!
//! `tag`, `untagged` and `flatten` buffer a value, and then recurse through it inside serde, where we can't
//! give them more stack. So a reading stops where the nesting outgrows the stack that it began with, and
//! starts again on one for four times the depth.

use super::decoder::Decoder;
use super::fault::Fault;
use super::reader::{Reader, Source};
use bumpalo::Bump;
use serde::{Deserialize, Serialize};
use std::any::type_name;

/// Has `read` decode the pieces from `source`. It takes all the pieces that the encoder made, even after a fault.
pub(crate) fn decode<R>(
    source: Source,
    read: impl FnOnce(&mut Decoder) -> Result<R, Fault>,
) -> Result<R, Fault> {
    let lent = Bump::new();
    let mut decoder = Decoder::new(Reader::new(Some(source)), &lent);
    let result = read(&mut decoder);
    decoder.reader.finish(result)
}

/// Whether `T` is made of nothing but the standard library's types and ours. Those buffer nothing.
fn is_standard<T>() -> bool {
    let mut words =
        type_name::<T>().split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter));
    words.all(|word| {
        matches!(
            word.split_once("::"),
            None | Some(("core" | "alloc" | "std" | "mpi_derive_core", _))
        )
    })
}

impl<'de> Decoder<'de, '_> {
    /// Takes the only value of a stream. Its pieces are only kept in memory if it may need them again.
    pub(crate) fn read_only<T: Serialize + Deserialize<'de>>(&mut self) -> Result<T, Fault> {
        if is_standard::<T>() {
            T::deserialize(self)
        } else {
            self.read()
        }
    }

    /// Takes one value.
    #[inline]
    pub(crate) fn read<T: Serialize + Deserialize<'de>>(&mut self) -> Result<T, Fault> {
        self.mark();
        let value = T::deserialize(&mut *self);
        if self.depth.is_stopped | self.is_buffered {
            return self.read_further(value);
        }
        value
    }

    /// Reads the `value` again if it was too deep, and checks it if serde has buffered it. A `Deserialize` may
    /// have hidden the fault of too deep a nesting, so even an `Ok` is read again.
    #[cold]
    #[inline(never)]
    fn read_further<T: Serialize + Deserialize<'de>>(
        &mut self,
        mut value: Result<T, Fault>,
    ) -> Result<T, Fault> {
        while let Some(room) = self.depth.allow_more() {
            room.discard(value);
            self.rewind();
            value = room.with_room(|| T::deserialize(&mut *self));
        }
        let is_buffered = std::mem::take(&mut self.is_buffered);
        let value = value?;
        if is_buffered && let Err(fault) = self.recheck(&value) {
            self.deepest().discard(value);
            return Err(fault);
        }
        Ok(value)
    }
}

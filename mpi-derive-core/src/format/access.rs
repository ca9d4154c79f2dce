//! How a visitor gets at the parts of a sequence, a map, a struct or a variant.
//!
//! What follows the parts is checked when their access is dropped. The visitor's result then goes
//! straight to its caller, and copying it on the way would take as long as decoding it.

use super::compare::{digest, signature};
use super::decoder::{Decoder, Names};
use super::depth::Nesting;
use super::fault::Fault;
use super::reader::malformed;
use super::tags::*;
use super::variants::Which;
use serde::de::value::{BorrowedStrDeserializer, BytesDeserializer};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, Visitor};
use std::any::TypeId;

/// The items of a sequence, or the entries of a map.
pub(super) struct Items<'b, 'de, 'a> {
    decoder: &'b mut Decoder<'de, 'a>,
    len: Option<usize>,
}

impl Drop for Items<'_, '_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.decoder.depth().now -= 1;
        self.decoder.reader.close();
    }
}

impl<'b, 'de, 'a> Items<'b, 'de, 'a> {
    #[inline(always)]
    pub(super) fn open(decoder: &'b mut Decoder<'de, 'a>, len: Option<usize>) -> Self {
        decoder.depth().now += 1;
        Self { decoder, len }
    }

    #[inline(always)]
    fn has_next(&mut self) -> Result<bool, Fault> {
        self.len = self.len.map(|len| len.saturating_sub(1));
        Ok(self.decoder.reader.peek()? != END)
    }
}

/// The method for the value of a map's entry.
macro_rules! next_value {
    () => {
        #[inline(always)]
        fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
            seed.deserialize(&mut *self.decoder)
        }
    };
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de, '_> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        match self.has_next()? {
            true => seed.deserialize(&mut *self.decoder).map(Some),
            false => Ok(None),
        }
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        self.len
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de, '_> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    next_value!();

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        self.len
    }
}

/// The fields of a struct.
pub(super) struct Fields<'b, 'de, 'a> {
    decoder: &'b mut Decoder<'de, 'a>,
    /// The names that the type reads, if it says, and the type of its visitor.
    expected: Option<Names>,
    visitor: fn() -> TypeId,
    /// How many of the names so far are among those, and whether any other is new to us.
    known: usize,
    has_new: bool,
    is_started: bool,
    /// All names so far, in a careful reading.
    written: Vec<&'de str>,
}

impl<'b, 'de, 'a> Fields<'b, 'de, 'a> {
    #[inline(always)]
    pub(super) fn open(
        decoder: &'b mut Decoder<'de, 'a>,
        expected: Option<Names>,
        visitor: fn() -> TypeId,
    ) -> Self {
        decoder.depth().now += 1;
        Self {
            decoder,
            expected,
            visitor,
            known: 0,
            has_new: false,
            is_started: false,
            written: Vec::new(),
        }
    }

    /// The name of the next field that the visitor gets.
    #[inline(always)]
    fn next_name(&mut self) -> Result<Option<&'de str>, Fault> {
        self.is_started = true;
        loop {
            let tag = self.decoder.reader.peek()?;
            if tag == END {
                return Ok(None);
            } else if tag == SKIPPED {
                self.decoder.reader.skip();
            }
            let (name, is_known) = self.decoder.name(self.expected.unwrap_or_default())?;
            self.known += usize::from(is_known);
            let has_value = tag != SKIPPED || self.decoder.is_comparing;
            if !has_value {
                self.decoder.reader.tag()?;
            }
            let name = match (is_known && !self.decoder.is_careful) || self.expected.is_none() {
                true => Some(name),
                false => self.look_up(name, is_known, has_value)?,
            };
            if has_value && name.is_some() {
                return Ok(name);
            }
        }
    }

    /// What `name` is read as. A careful reading passes over a field whose name is new, as it may
    /// make the visitor fail before all names have been seen.
    #[cold]
    fn look_up(
        &mut self,
        name: &'de str,
        is_known: bool,
        has_value: bool,
    ) -> Result<Option<&'de str>, Fault> {
        let is_careful = self.decoder.is_careful;
        self.written.extend(is_careful.then_some(name));
        let read_as = is_known
            .then_some(name)
            .or_else(|| self.decoder.renames.get((self.visitor)(), name));
        self.has_new |= read_as.is_none();
        if read_as.is_none() && is_careful && has_value {
            IgnoredAny::deserialize(&mut *self.decoder)?;
        }
        Ok(read_as.or((!is_careful).then_some(name)))
    }

    /// Notes what calls for another reading.
    #[cold]
    fn note_doubts(&mut self, expected: Names) {
        let (decoder, visitor) = (&mut *self.decoder, (self.visitor)());
        let is_at_end = matches!(decoder.reader.peek(), Ok(END));
        if !self.is_started && !is_at_end {
            decoder.positional.push(visitor);
            decoder.is_unsure = true;
        } else if decoder.is_careful && is_at_end {
            decoder
                .renames
                .signatures
                .insert((visitor, signature(self.written.iter().map(digest))));
            if self.has_new {
                decoder.renames.add(visitor, &self.written, expected);
            }
        } else if self.has_new && self.known < expected.len() {
            decoder.is_unsure = true;
        }
    }
}

impl Drop for Fields<'_, '_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.decoder.depth().now -= 1;
        if let Some(expected) = self
            .expected
            .filter(|_| self.has_new || !self.is_started || self.decoder.is_careful)
        {
            self.note_doubts(expected);
        }
        self.decoder.reader.close();
    }
}

impl<'de> de::MapAccess<'de> for Fields<'_, 'de, '_> {
    type Error = Fault;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        match self.next_name()? {
            Some(name) => seed
                .deserialize(BorrowedStrDeserializer::new(name))
                .map(Some),
            None => Ok(None),
        }
    }

    next_value!();
}

/// The fields of a struct, without their names.
pub(super) struct Positional<'b, 'de, 'a>(pub(super) Items<'b, 'de, 'a>);

impl<'de> de::SeqAccess<'de> for Positional<'_, 'de, '_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        if !self.0.has_next()? {
            return Ok(None);
        }
        self.0.decoder.name(&[])?;
        seed.deserialize(&mut *self.0.decoder).map(Some)
    }
}

/// A variant with a value, as a map.
pub(super) struct OneEntry<'b, 'de, 'a> {
    pub(super) decoder: &'b mut Decoder<'de, 'a>,
    pub(super) name: Option<&'de str>,
}

impl<'de> de::MapAccess<'de> for OneEntry<'_, 'de, '_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        self.name
            .take()
            .map(|name| match self.decoder.is_comparing {
                // So that it is not taken for a field of the same name.
                true => seed.deserialize(BytesDeserializer::new(name.as_bytes())),
                false => seed.deserialize(BorrowedStrDeserializer::new(name)),
            })
            .transpose()
    }

    next_value!();
}

pub(super) struct Variant<'b, 'de, 'a> {
    pub(super) decoder: &'b mut Decoder<'de, 'a>,
    pub(super) which: Which<'de>,
    pub(super) has_value: bool,
}

impl<'b, 'de, 'a> Variant<'b, 'de, 'a> {
    fn contents(self) -> Result<&'b mut Decoder<'de, 'a>, Fault> {
        self.has_value.then_some(self.decoder).ok_or_else(malformed)
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'_, 'de, '_> {
    type Error = Fault;
    type Variant = Self;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Fault> {
        Ok((seed.deserialize(self.which)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, 'de, '_> {
    type Error = Fault;

    #[inline]
    fn unit_variant(self) -> Result<(), Fault> {
        match self.has_value {
            true => Deserialize::deserialize(self.decoder),
            false => Ok(()),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Fault> {
        seed.deserialize(self.contents()?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.contents()?.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Fault> {
        self.contents()?.deserialize_struct("", fields, visitor)
    }
}

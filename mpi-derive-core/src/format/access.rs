//! How a visitor gets at the parts of a sequence, a map, a struct or a variant.
//!
//! What follows the parts is checked when their access is dropped. The visitor's result then goes
//! straight to its caller, and copying it on the way would take as long as decoding it.

use super::decoder::{Decoder, Names};
use super::depth::Nesting;
use super::fault::Fault;
use super::reader::malformed;
use super::tags::*;
use super::variants::Which;
use serde::de::value::{BorrowedStrDeserializer, StrDeserializer, U64Deserializer};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};
use std::any::TypeId;
use std::marker::PhantomData;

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

/// The methods for the value of a map's entry. Only that without a seed can read it again.
macro_rules! next_value {
    () => {
        #[inline]
        fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
            self.decoder.seeded(seed)
        }

        #[inline(always)]
        fn next_value<T: Deserialize<'de>>(&mut self) -> Result<T, Fault> {
            self.decoder.value()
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
        self.has_next()?
            .then(|| self.decoder.seeded(seed))
            .transpose()
    }

    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, Fault> {
        match self.has_next()? {
            true => self.decoder.value().map(Some),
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

    #[inline]
    fn next_key<K: Deserialize<'de>>(&mut self) -> Result<Option<K>, Fault> {
        de::SeqAccess::next_element(self)
    }

    #[inline]
    fn next_entry<K: Deserialize<'de>, V: Deserialize<'de>>(
        &mut self,
    ) -> Result<Option<(K, V)>, Fault> {
        match self.next_key()? {
            Some(key) => Ok(Some((key, self.next_value()?))),
            None => Ok(None),
        }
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
    /// What the type reads, if it says, and how many fields come.
    expected: Option<Names>,
    len: Option<usize>,
    place: usize,
    unknown: usize,
    /// Until the visitor asks for a field: the place of the struct's tag, and that visitor's type.
    unstarted: Option<(usize, fn() -> TypeId)>,
}

impl<'b, 'de, 'a> Fields<'b, 'de, 'a> {
    #[inline(always)]
    pub(super) fn open(
        decoder: &'b mut Decoder<'de, 'a>,
        expected: Option<Names>,
        len: Option<usize>,
        start: (usize, fn() -> TypeId),
    ) -> Self {
        decoder.depth().now += 1;
        Self {
            decoder,
            expected,
            len,
            place: 0,
            unknown: 0,
            unstarted: Some(start),
        }
    }

    /// Whether a name that is not expected is that of a field renamed for writing, which is known by
    /// its place. If more fields come than are read, it is one that is only written.
    #[inline(always)]
    fn goes_by_place(&self) -> bool {
        self.expected
            .zip(self.len)
            .is_some_and(|(expected, len)| len <= expected.len())
    }
}

impl Drop for Fields<'_, '_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.decoder.depth().now -= 1;
        if let Some((start, visitor)) = self
            .unstarted
            .filter(|_| self.expected.is_some() && self.len != Some(0))
        {
            return self.decoder.refused_as_map(start, visitor());
        }
        self.decoder.reader.close();
        // A field under another name than it is read by must not fall back on its default unseen.
        if let Some(expected) = self.expected.filter(|_| self.unknown > 0) {
            let is_sure = match self.goes_by_place() {
                true => self.place == expected.len(),
                false => self.place - self.unknown >= expected.len(),
            };
            if !is_sure {
                self.decoder.spoil("it writes a field under a name that it does not read, and its place does not tell which it is; add that name as a `#[serde(alias)]`");
            }
        }
    }
}

impl<'de> de::MapAccess<'de> for Fields<'_, 'de, '_> {
    type Error = Fault;

    #[inline(always)]
    fn next_key<K: Deserialize<'de>>(&mut self) -> Result<Option<K>, Fault> {
        self.next_key_seed(PhantomData)
    }

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        self.unstarted = None;
        loop {
            match self.decoder.reader.peek()? {
                END => return Ok(None),
                SKIPPED => _ = self.decoder.reader.tag()?,
                _ => break,
            }
            self.place += 1;
        }
        let (name, is_known) = self.decoder.name(self.expected.unwrap_or_default())?;
        self.place += 1;
        self.unknown += usize::from(!is_known);
        match !is_known && self.goes_by_place() {
            true => seed.deserialize(U64Deserializer::new(self.place as u64 - 1)),
            false => seed.deserialize(BorrowedStrDeserializer::new(name)),
        }
        .map(Some)
    }

    next_value!();
}

/// The fields of a struct, without their names.
pub(super) struct Positional<'b, 'de, 'a>(pub(super) Items<'b, 'de, 'a>);

impl Positional<'_, '_, '_> {
    fn has_next(&mut self) -> Result<bool, Fault> {
        Ok(self.0.has_next()? && self.0.decoder.name(&[]).map(|_| true)?)
    }
}

impl<'de> de::SeqAccess<'de> for Positional<'_, 'de, '_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        self.has_next()?
            .then(|| self.0.decoder.seeded(seed))
            .transpose()
    }

    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, Fault> {
        self.has_next()?.then(|| self.0.decoder.value()).transpose()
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
            .map(|name| seed.deserialize(StrDeserializer::new(name)))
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
            true => self.decoder.value(),
            false => Ok(()),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Fault> {
        self.contents()?.seeded(seed)
    }

    fn newtype_variant<T: Deserialize<'de>>(self) -> Result<T, Fault> {
        self.contents()?.value()
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.contents()?.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Fault> {
        let decoder = self.contents()?;
        let value = decoder.deserialize_struct("", fields, visitor);
        // The visitor is used up.
        decoder.read_again_from = None;
        value
    }
}

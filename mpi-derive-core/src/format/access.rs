//! How a visitor gets at the parts of a sequence, a map or a variant.
//!
//! The tag that ends the parts is checked when their access is dropped. That lets the visitor's result go straight
//! to its caller. Copying the result on the way would take as long as decoding it.

use super::decoder::{Decoder, Names};
use super::depth::Nesting;
use super::fault::Fault;
use super::reader::malformed;
use super::tags::*;
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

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

pub(super) use next_value;

impl<'de> de::SeqAccess<'de> for Items<'_, 'de, '_> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        if self.has_next()? {
            seed.deserialize(&mut *self.decoder).map(Some)
        } else {
            Ok(None)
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
            .map(|name| seed.deserialize(BorrowedStrDeserializer::new(name)))
            .transpose()
    }

    next_value!();
}

pub(super) struct Variant<'b, 'de, 'a> {
    pub(super) decoder: &'b mut Decoder<'de, 'a>,
    pub(super) name: &'de str,
    /// Set if the enum lists the variants that it reads, and this variant is not among them.
    pub(super) is_unlisted: bool,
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
        let name = BorrowedStrDeserializer::<Fault>::new(self.name);
        Ok((seed.deserialize(name)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, 'de, '_> {
    type Error = Fault;

    #[inline]
    fn unit_variant(self) -> Result<(), Fault> {
        match self.has_value {
            _ if self.is_unlisted => Err(Fault::ignored_variant(self.name)),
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

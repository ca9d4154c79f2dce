//! From pieces to serde values.

use super::depth::{Deepest, Depth, Nesting};
use super::fault::Fault;
use super::reader::{Reader, Source, malformed};
use super::tags::*;
use bumpalo::Bump;
use serde::de::value::{BorrowedStrDeserializer, StrDeserializer, U64Deserializer};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};
use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::ptr;

type Names = &'static [&'static str];

pub(crate) struct Decoder<'de, 'a> {
    reader: Reader<'a>,
    /// Holds what is lent to the value's `Deserialize` until decoding ends.
    lent: &'de Bump,
    /// Each with the fields among which it was last found.
    names: Vec<(&'de str, Names)>,
    /// The names that have no place in that table.
    overflow: BTreeSet<&'de str>,
    depth: Depth,
}

/// Takes from `source` all that an encoder made, whatever happens, and has `read` decode it.
pub(crate) fn decode<R>(
    source: Source,
    read: impl FnOnce(&mut Decoder) -> Result<R, Fault>,
) -> Result<R, Fault> {
    let mut decoder = Decoder {
        reader: Reader::new(source),
        lent: &Bump::new(),
        names: Vec::new(),
        overflow: BTreeSet::new(),
        depth: Depth::default(),
    };
    let result = read(&mut decoder);
    decoder.reader.finish(result)
}

impl<'de> Decoder<'de, '_> {
    /// Takes one value.
    #[inline]
    pub(crate) fn read<T: Deserialize<'de>>(&mut self) -> Result<T, Fault> {
        self.seeded(PhantomData)
    }

    pub(crate) fn deepest(&self) -> Deepest {
        self.depth.deepest
    }

    #[inline]
    fn seeded<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        seed.deserialize(self)
    }

    /// A name, and whether it is one of `known`.
    #[inline]
    fn name(&mut self, known: Names) -> Result<(&'de str, bool), Fault> {
        let tag = self.reader.tag()?;
        let Some((name, found_in)) = self
            .names
            .get_mut(usize::from(tag.wrapping_sub(KNOWN_NAME)))
        else {
            return self.new_name(tag).map(|name| (name, known.contains(&name)));
        };
        let is_known = (ptr::eq(*found_in, known) && !known.is_empty()) || known.contains(name);
        if is_known {
            *found_in = known;
        }
        Ok((name, is_known))
    }

    #[inline(never)]
    fn new_name(&mut self, tag: u8) -> Result<&'de str, Fault> {
        if tag != STRING && (tag != NEW_NAME || self.names.len() == MOST_NAMES) {
            return Err(malformed());
        }
        let text = self.reader.text()?;
        // Names past the table come again and again, and are only stored once.
        let known = self.overflow.get(text).copied();
        let name = known.unwrap_or_else(|| self.lent.alloc_str(text));
        match tag {
            NEW_NAME => self.names.push((name, &[])),
            _ => _ = self.overflow.insert(name),
        }
        Ok(name)
    }

    /// Visits what follows the tag `SEQUENCE`.
    #[inline]
    fn sequence<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        let len = self.reader.len()?;
        let value = self.nested(|decoder| visitor.visit_seq(Items { decoder, len }))?;
        self.close(value)
    }

    /// Visits what follows the tag `MAP`.
    #[inline]
    fn map<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        let len = self.reader.len()?;
        let value = self.nested(|decoder| visitor.visit_map(Items { decoder, len }))?;
        self.close(value)
    }

    /// Visits what follows the tag `STRUCT`, for a type that reads these `fields` if it says.
    #[inline]
    fn structure<V: Visitor<'de>>(
        &mut self,
        fields: Option<Names>,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let len = self.reader.len()?;
        let mut access = Fields {
            decoder: self,
            expected: fields.unwrap_or_default(),
            by_place: fields.is_some_and(|fields| len.is_some_and(|len| len <= fields.len())),
            place: 0,
            unknown: 0,
        };
        let value = visitor.visit_map(&mut access)?;
        // A field under another name than it is read by must not fall back on its default unseen.
        let (written, read) = (access.place, access.expected.len());
        let is_sure = match access.by_place {
            true => written == read,
            false => fields.is_none() || written - access.unknown >= read,
        };
        if access.unknown > 0 && !is_sure {
            return Err(Fault::new(
                "it writes a field under a name that it does not read, and its place does not tell which it is; add that name as a `#[serde(alias)]`",
            ));
        }
        self.close(value)
    }

    #[inline]
    fn close<T>(&mut self, value: T) -> Result<T, Fault> {
        match self.reader.tag()? {
            END => Ok(value),
            _ => Err(malformed()),
        }
    }

    #[inline]
    fn signed(&mut self, tag: u8) -> Result<i64, Fault> {
        let number = self.reader.trimmed(tag - SIGNED)?;
        Ok((number >> 1) as i64 ^ -((number & 1) as i64))
    }
}

impl Nesting for Decoder<'_, '_> {
    #[inline]
    fn depth(&mut self) -> &mut Depth {
        &mut self.depth
    }
}

/// Methods that go straight to the tag that they expect, and leave any other to `deserialize_any`.
macro_rules! expecting {
    ($($($method:ident($($ty:ty),*))+: |$decoder:ident, $visitor:ident| $tags:pat => $visit:expr;)+) => {$(
        expecting!(@each [$($method($($ty),*))+] |$decoder, $visitor| $tags => $visit);
    )+};
    (@each [$($method:ident($($ty:ty),*))+] |$decoder:ident, $visitor:ident| $tags:pat => $visit:expr) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $ty,)* $visitor: V) -> Result<V::Value, Fault> {
            let $decoder = self;
            match $decoder.reader.peek()? {
                $tags => $visit,
                _ => $decoder.deserialize_any($visitor),
            }
        }
    )+};
}

impl<'de> Deserializer<'de> for &mut Decoder<'de, '_> {
    type Error = Fault;

    #[inline(never)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.reader.tag()? {
            small @ ..UNSIGNED => visitor.visit_u64(small.into()),
            tag @ ..=LAST_UNSIGNED => visitor.visit_u64(self.reader.trimmed(tag - UNSIGNED)?),
            tag @ SIGNED..=LAST_SIGNED => visitor.visit_i64(self.signed(tag)?),
            U128 => visitor.visit_u128(u128::from_le_bytes(self.reader.array()?)),
            I128 => visitor.visit_i128(i128::from_le_bytes(self.reader.array()?)),
            F32 => visitor.visit_f32(f32::from_le_bytes(self.reader.array()?)),
            F64 => visitor.visit_f64(f64::from_le_bytes(self.reader.array()?)),
            FALSE => visitor.visit_bool(false),
            TRUE => visitor.visit_bool(true),
            CHAR => visitor.visit_char(
                char::from_u32(u32::from_le_bytes(self.reader.array()?)).ok_or_else(malformed)?,
            ),
            STRING => visitor.visit_str(self.reader.text()?),
            BYTES => visitor.visit_bytes(self.reader.bytes()?),
            NONE => visitor.visit_none(),
            SOME => self.nested(|decoder| visitor.visit_some(decoder)),
            UNIT => visitor.visit_unit(),
            SEQUENCE => self.sequence(visitor),
            MAP => self.map(visitor),
            STRUCT => self.nested(|decoder| decoder.structure(None, visitor)),
            // These two are how serde's own buffer, for `flatten`, `tag` and `untagged`, takes an enum.
            UNIT_VARIANT => visitor.visit_borrowed_str(self.name(&[])?.0),
            VARIANT => {
                let name = Some(self.name(&[])?.0);
                self.nested(|decoder| visitor.visit_map(OneEntry { decoder, name }))
            }
            _ => Err(malformed()),
        }
    }

    expecting! {
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64():
            |decoder, visitor| 0..=LAST_UNSIGNED => visitor.visit_u64(decoder.reader.number()?);
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64():
            |decoder, visitor| SIGNED..=LAST_SIGNED => visitor.visit_i64(decoder.reader.tag().and_then(|tag| decoder.signed(tag))?);
        deserialize_f64():
            |decoder, visitor| F64 => visitor.visit_f64(f64::from_le_bytes(decoder.reader.tag().and_then(|_| decoder.reader.array())?));
        deserialize_map():
            |decoder, visitor| MAP => decoder.reader.tag().and_then(|_| decoder.map(visitor));
        deserialize_string():
            |decoder, visitor| STRING => visitor.visit_str(decoder.reader.tag().and_then(|_| decoder.reader.text())?);
        deserialize_str():
            |decoder, visitor| STRING => visitor.visit_borrowed_str(decoder.lent.alloc_str(decoder.reader.tag().and_then(|_| decoder.reader.text())?));
        deserialize_bytes():
            |decoder, visitor| BYTES => visitor.visit_borrowed_bytes(decoder.lent.alloc_slice_copy(decoder.reader.tag().and_then(|_| decoder.reader.bytes())?));
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize):
            |decoder, visitor| SEQUENCE => decoder.reader.tag().and_then(|_| decoder.sequence(visitor));
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.reader.take_if(NONE)? {
            return visitor.visit_none();
        }
        // A `serialize_with` often writes the contents alone.
        self.reader.take_if(SOME)?;
        self.nested(|decoder| visitor.visit_some(decoder))
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.nested(|decoder| visitor.visit_newtype_struct(decoder))
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.reader.take_if(STRUCT)? {
            true => self.nested(|decoder| decoder.structure(Some(fields), visitor)),
            false => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let has_value = match self.reader.peek()? {
            UNIT_VARIANT | STRING => false,
            VARIANT => true,
            _ => return self.deserialize_any(visitor),
        };
        if self.reader.peek()? != STRING {
            self.reader.tag()?;
        }
        let (mut name, is_known) = self.name(variants)?;
        if !is_known {
            // `rename_all` can be for writing only. Numbers are no help, as a skipped variant shifts them.
            let letters = |name: &'de str| {
                name.chars()
                    .filter(|c| !"_-".contains(*c))
                    .flat_map(char::to_lowercase)
            };
            name = variants
                .iter()
                .copied()
                .find(|known| letters(known).eq(letters(name)))
                .unwrap_or(name);
        }
        self.nested(|decoder| {
            visitor.visit_enum(Variant {
                decoder,
                name,
                has_value,
            })
        })
    }

    serde::forward_to_deserialize_any! {
        bool i128 u128 f32 char byte_buf unit unit_struct identifier ignored_any
    }
}

/// The items of a sequence, or the entries of a map.
struct Items<'b, 'de, 'a> {
    decoder: &'b mut Decoder<'de, 'a>,
    len: Option<usize>,
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de, '_> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        if self.decoder.reader.peek()? == END {
            return Ok(None);
        }
        self.len = self.len.map(|len| len.saturating_sub(1));
        self.decoder.seeded(seed).map(Some)
    }

    // serde's own version is not inlined into a loop over numbers.
    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, Fault> {
        self.next_element_seed(PhantomData)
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
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        self.decoder.seeded(seed)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        self.len
    }
}

/// The fields of a struct.
struct Fields<'b, 'de, 'a> {
    decoder: &'b mut Decoder<'de, 'a>,
    expected: Names,
    /// Whether a name that is not expected is that of a field renamed for writing, which is known by
    /// its place. If more fields come than are read, it is one that is only written.
    by_place: bool,
    place: usize,
    unknown: usize,
}

impl<'de> de::MapAccess<'de> for Fields<'_, 'de, '_> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        loop {
            match self.decoder.reader.peek()? {
                END => return Ok(None),
                SKIPPED => _ = self.decoder.reader.tag()?,
                _ => break,
            }
            self.place += 1;
        }
        let (name, is_known) = self.decoder.name(self.expected)?;
        self.place += 1;
        self.unknown += usize::from(!is_known);
        match !is_known && self.by_place {
            true => seed.deserialize(U64Deserializer::new(self.place as u64 - 1)),
            false => seed.deserialize(BorrowedStrDeserializer::new(name)),
        }
        .map(Some)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        self.decoder.seeded(seed)
    }
}

/// A variant with a value, as a map.
struct OneEntry<'b, 'de, 'a> {
    decoder: &'b mut Decoder<'de, 'a>,
    name: Option<&'de str>,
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

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        self.decoder.seeded(seed)
    }
}

struct Variant<'b, 'de, 'a> {
    decoder: &'b mut Decoder<'de, 'a>,
    name: &'de str,
    has_value: bool,
}

impl<'b, 'de, 'a> Variant<'b, 'de, 'a> {
    fn value(self) -> Result<&'b mut Decoder<'de, 'a>, Fault> {
        self.has_value.then_some(self.decoder).ok_or_else(malformed)
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'_, 'de, '_> {
    type Error = Fault;
    type Variant = Self;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Fault> {
        Ok((
            seed.deserialize(BorrowedStrDeserializer::new(self.name))?,
            self,
        ))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, 'de, '_> {
    type Error = Fault;

    #[inline]
    fn unit_variant(self) -> Result<(), Fault> {
        match self.has_value {
            true => self.decoder.read(),
            false => Ok(()),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Fault> {
        self.value()?.seeded(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.value()?.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Fault> {
        self.value()?.deserialize_struct("", fields, visitor)
    }
}

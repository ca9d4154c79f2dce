//! Which method of a visitor each tag leads to.

use super::access::{Fields, Items, OneEntry, Positional, Variant};
use super::decoder::{Decoder, Names};
use super::depth::Nesting;
use super::fault::Fault;
use super::reader::malformed;
use super::tags::*;
use super::variants::{Which, in_another_case};
use serde::de::{Deserializer, Visitor};

impl<'de> Decoder<'de, '_> {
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
        let start = self.reader.place() - 1;
        let len = self.reader.len()?;
        let is_positional = self.positional.contains(&typeid::of::<V>());
        let mut access = Fields {
            decoder: self,
            expected: fields.unwrap_or_default(),
            by_place: fields.is_some_and(|fields| len.is_some_and(|len| len <= fields.len())),
            place: 0,
            unknown: 0,
            is_started: false,
        };
        let value = match is_positional {
            true => visitor.visit_seq(Positional(access.decoder))?,
            false => match visitor.visit_map(&mut access) {
                Err(_) if !access.is_started && fields.is_some() => {
                    self.positional.push(typeid::of::<V>());
                    self.reader.go_back(start);
                    return Err(Fault::again());
                }
                value => value?,
            },
        };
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
            UNIT_VARIANT => visitor.visit_borrowed_str(self.variant(&[])?.0),
            VARIANT => {
                let name = Some(self.variant(&[])?.0);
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
        let tag = self.reader.peek()?;
        let (name, is_known, number) = match tag {
            UNIT_VARIANT | VARIANT => {
                let (name, is_known, number) =
                    self.reader.tag().and_then(|_| self.variant(variants))?;
                (name, is_known, Some(number))
            }
            STRING => (self.name(&[])?.0, true, None),
            _ => return self.deserialize_any(visitor),
        };
        let known = is_known
            .then_some(name)
            .or_else(|| in_another_case(name, variants));
        if known.is_none() {
            self.guess.get_or_insert((name, variants));
        }
        self.nested(|decoder| {
            visitor.visit_enum(Variant {
                decoder,
                which: Which {
                    name: known,
                    number,
                },
                has_value: tag == VARIANT,
            })
        })
    }

    serde::forward_to_deserialize_any! {
        bool i128 u128 f32 char byte_buf unit unit_struct identifier ignored_any
    }
}

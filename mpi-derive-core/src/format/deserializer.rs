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
    /// Takes the tag that has been peeked at.
    #[inline(always)]
    fn past_tag(&mut self) -> &mut Self {
        self.reader.skip();
        self
    }

    /// Visits what follows the tag `SEQUENCE`.
    #[inline(always)]
    fn sequence<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        let len = self.reader.len()?;
        self.with_stack(|decoder| visitor.visit_seq(Items::open(decoder, len)))
    }

    /// Visits what follows the tag `MAP`.
    #[inline(always)]
    fn map<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        let len = self.reader.len()?;
        self.with_stack(|decoder| visitor.visit_map(Items::open(decoder, len)))
    }

    /// Visits what follows the tag `STRUCT`, for a type that reads these `fields` if it says.
    #[inline(always)]
    fn structure<V: Visitor<'de>>(
        &mut self,
        fields: Option<Names>,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let (start, len) = (self.reader.place() - 1, self.reader.len()?);
        if !self.positional.is_empty() && self.positional.contains(&typeid::of::<V>()) {
            return self.by_position(visitor);
        }
        self.with_stack(|decoder| {
            visitor.visit_map(Fields::open(decoder, fields, len, (start, typeid::of::<V>)))
        })
    }

    #[cold]
    #[inline(never)]
    fn by_position<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        self.with_stack(|decoder| visitor.visit_seq(Positional(Items::open(decoder, None))))
    }
}

#[inline(always)]
fn signed(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

/// Methods that try a quick way to read their number, and else go to `deserialize_any`.
macro_rules! numbers {
    ($($method:ident: |$reader:ident| $read:expr => $visit:ident;)+) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            let $reader = &mut self.reader;
            match $read {
                Some(number) => visitor.$visit(number),
                None => self.deserialize_any(visitor),
            }
        }
    )+};
}

/// Methods that go straight to the tag that they expect, and leave any other to `deserialize_any`.
macro_rules! expecting {
    ($($($method:ident($($ty:ty),*))+: |$decoder:ident, $visitor:ident| $tags:pat => $visit:expr;)+) => {$(
        expecting!(@each [$($method($($ty),*))+] |$decoder, $visitor| $tags => $visit);
    )+};
    (@each [$($method:ident($($ty:ty),*))+] |$decoder:ident, $visitor:ident| $tags:pat => $visit:expr) => {$(
        #[inline(always)]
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
            tag @ SIGNED..=LAST_SIGNED => {
                visitor.visit_i64(signed(self.reader.trimmed(tag - SIGNED)?))
            }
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
            STRUCT => self.structure(None, visitor),
            // These two are how serde's own buffer, for `flatten`, `tag` and `untagged`, takes an enum.
            UNIT_VARIANT => visitor.visit_borrowed_str(self.variant(&[])?.0),
            VARIANT => {
                let name = Some(self.variant(&[])?.0);
                self.nested(|decoder| visitor.visit_map(OneEntry { decoder, name }))
            }
            _ => Err(malformed()),
        }
    }

    numbers! {
        deserialize_u8: |reader| reader.quick_number() => visit_u64;
        deserialize_u16: |reader| reader.quick_number() => visit_u64;
        deserialize_u32: |reader| reader.quick_number() => visit_u64;
        deserialize_u64: |reader| reader.quick_number() => visit_u64;
        deserialize_i8: |reader| reader.quick_trimmed(SIGNED).map(signed) => visit_i64;
        deserialize_i16: |reader| reader.quick_trimmed(SIGNED).map(signed) => visit_i64;
        deserialize_i32: |reader| reader.quick_trimmed(SIGNED).map(signed) => visit_i64;
        deserialize_i64: |reader| reader.quick_trimmed(SIGNED).map(signed) => visit_i64;
        deserialize_f64: |reader| reader.quick_float() => visit_f64;
    }

    expecting! {
        deserialize_map():
            |decoder, visitor| MAP => decoder.past_tag().map(visitor);
        deserialize_string():
            |decoder, visitor| STRING => visitor.visit_str(decoder.past_tag().reader.text()?);
        deserialize_str():
            |decoder, visitor| STRING => visitor.visit_borrowed_str(decoder.lent.alloc_str(decoder.past_tag().reader.text()?));
        deserialize_bytes():
            |decoder, visitor| BYTES => visitor.visit_borrowed_bytes(decoder.lent.alloc_slice_copy(decoder.past_tag().reader.bytes()?));
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize):
            |decoder, visitor| SEQUENCE => decoder.past_tag().sequence(visitor);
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

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.reader.take_if(STRUCT)? {
            true => self.structure(Some(fields), visitor),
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
                let (name, is_known, number) = self.past_tag().variant(variants)?;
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

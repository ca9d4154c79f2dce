//! Which method of a visitor each tag leads to.

use super::access::{Items, OneEntry, Variant};
use super::decoder::{Decoder, Names};
use super::depth::Nesting;
use super::fault::Fault;
use super::fields::Fields;
use super::hash_order::may_hash_alike;
use super::reader::malformed;
use super::tags::*;
use serde::de::value::{MapAccessDeserializer, SeqDeserializer};
use serde::de::{Deserializer, Visitor};
use std::mem;

impl<'de> Decoder<'de, '_> {
    /// Takes the tag that has been peeked at.
    #[inline(always)]
    fn past_tag(&mut self) -> &mut Self {
        self.reader.skip();
        self
    }

    /// Visits the next value, whatever its tag.
    #[inline(never)]
    fn any<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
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
            // serde's own buffer can only lend what it was lent.
            STRING => visitor.visit_borrowed_str(self.lent.alloc_str(self.reader.text()?)),
            BYTES => visitor.visit_borrowed_bytes(self.lent.alloc_slice_copy(self.reader.bytes()?)),
            NONE => visitor.visit_none(),
            SOME => self.nested(|decoder| visitor.visit_some(decoder)),
            UNIT => visitor.visit_unit(),
            SEQUENCE => self.sequence(visitor),
            MAP => self.map(visitor),
            STRUCT => self.structure(&[], visitor),
            SWEPT => self.swept(visitor),
            // serde's own buffer, which `flatten`, `tag` and `untagged` use, takes an enum in these two forms.
            UNIT_VARIANT => visitor.visit_borrowed_str(self.name(&[])?.0),
            VARIANT => {
                let name = Some(self.name(&[])?.0);
                self.nested(|decoder| visitor.visit_map(OneEntry { decoder, name }))
            }
            _ => Err(malformed()),
        }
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

    /// Visits what follows the tag `STRUCT`, for a type that reads these `fields`. They are empty if the type does
    /// not list them.
    #[inline(always)]
    fn structure<V: Visitor<'de>>(&mut self, fields: Names, visitor: V) -> Result<V::Value, Fault> {
        self.reader.len()?;
        self.with_stack(|decoder| visitor.visit_map(Fields::open(decoder, fields)))
    }

    /// Visits what follows the tag `SWEPT`.
    #[cold]
    fn swept<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        if !matches!(self.reader.peek()?, SEQUENCE | MAP) {
            return Err(malformed());
        } else if may_hash_alike::<V::Value>() {
            return self.any(visitor);
        }
        let in_order = self.unswept()?;
        let outer = mem::replace(&mut self.reader, in_order);
        let value = self.any(visitor);
        mem::replace(&mut self.reader, outer).finish(value)
    }

    /// Visits a value that was written as another kind than the visitor asks for. As in JSON, `Some`
    /// is its contents, and `None` is a unit.
    #[inline(never)]
    fn other<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        while self.reader.take_if(SOME)? {}
        if self.reader.take_if(NONE)? {
            visitor.visit_unit()
        } else {
            self.any(visitor)
        }
    }

    /// As [`Self::other`], for a visitor of a sequence. As in JSON, bytes count as a sequence.
    #[cold]
    fn other_sequence<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Fault> {
        if self.reader.take_if(BYTES)? {
            SeqDeserializer::new(self.reader.bytes()?.iter().copied()).deserialize_any(visitor)
        } else {
            self.other(visitor)
        }
    }
}

/// Takes a map of one entry as the variant that a visitor asks for.
struct AsVariant<V>(V);

impl<'de, V: Visitor<'de>> Visitor<'de> for AsVariant<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.expecting(f)
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.0.visit_enum(MapAccessDeserializer::new(map))
    }
}

/// Whether the visitor `V` fills serde's own buffer. That type is private, so its name is all that shows.
#[inline]
fn is_serdes_buffer<V>() -> bool {
    let name = std::any::type_name::<V>();
    name.starts_with("serde::") && name.contains("Content")
}

#[inline(always)]
pub(super) fn signed(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

/// Defines the methods for numbers, which try a quick way to read theirs before the general one.
macro_rules! numbers {
    ($($method:ident: |$reader:ident| $read:expr => $visit:ident;)+) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            let $reader = &mut self.reader;
            match $read {
                Some(number) => visitor.$visit(number),
                None => self.other(visitor),
            }
        }
    )+};
}

/// Methods that go straight to the tag that they expect, and leave any other to `$other`.
macro_rules! expecting {
    ($($($method:ident($($ty:ty),*))+: |$decoder:ident, $visitor:ident| $tags:pat => $visit:expr, else $other:ident;)+) => {$($(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, $(_: $ty,)* $visitor: V) -> Result<V::Value, Fault> {
            let $decoder = self;
            match $decoder.reader.peek()? {
                $tags => $visit,
                _ => $decoder.$other($visitor),
            }
        }
    )+)+};
}

impl<'de> Deserializer<'de> for &mut Decoder<'de, '_> {
    type Error = Fault;

    /// Only a type's `Deserialize` calls this. The decoder's own methods go to [`Decoder::any`].
    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.is_buffered = self.is_buffered || is_serdes_buffer::<V>();
        self.any(visitor)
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
            |decoder, visitor| MAP => decoder.past_tag().map(visitor), else other;
        deserialize_string():
            |decoder, visitor| STRING => visitor.visit_str(decoder.past_tag().reader.text()?), else other;
        deserialize_byte_buf():
            |decoder, visitor| BYTES => visitor.visit_bytes(decoder.past_tag().reader.bytes()?), else other;
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize):
            |decoder, visitor| SEQUENCE => decoder.past_tag().sequence(visitor), else other_sequence;
        deserialize_bool() deserialize_i128() deserialize_u128() deserialize_f32() deserialize_char()
        deserialize_str() deserialize_bytes() deserialize_unit() deserialize_unit_struct(&'static str):
            |decoder, visitor| SOME | NONE => decoder.other(visitor), else any;
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.reader.take_if(NONE)? || self.reader.take_if(UNIT)? {
            return visitor.visit_none();
        }
        // A `serialize_with` often writes the contents alone.
        self.reader.take_if(SOME)?;
        self.nested(|decoder| visitor.visit_some(decoder))
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        // serde_json's `RawValue` writes a struct, and asks for it under a name that only JSON knows.
        if name.starts_with("$serde_json::") {
            return self.any(visitor);
        }
        self.nested(|decoder| visitor.visit_newtype_struct(decoder))
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if self.reader.take_if(STRUCT)? {
            self.structure(fields, visitor)
        } else {
            self.other(visitor)
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        while self.reader.take_if(SOME)? {}
        let tag = self.reader.peek()?;
        let (name, is_listed) = match tag {
            UNIT_VARIANT | VARIANT => self.past_tag().name(variants)?,
            STRING => (self.name(&[])?.0, true),
            MAP | STRUCT => return self.any(AsVariant(visitor)),
            _ => return self.any(visitor),
        };
        self.nested(|decoder| {
            visitor.visit_enum(Variant {
                decoder,
                name,
                is_unlisted: !is_listed && !variants.is_empty(),
                has_value: tag == VARIANT,
            })
        })
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.ignored.note() {
            self.any(visitor)
        } else {
            visitor.visit_unit()
        }
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.any(visitor)
    }
}

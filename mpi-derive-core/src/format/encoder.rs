//! From serde values to pieces.

use super::depth::{Deepest, Depth, Nesting};
use super::fault::Fault;
use super::hash_order::{LARGE, may_hash_alike, sweeps};
use super::tags::*;
use super::writer::{Sink, Writer};
use serde::Serialize;
use serde::ser::{self, Serializer};
use std::ptr;

pub(crate) struct Encoder<'a> {
    out: Writer<'a>,
    names: Vec<&'static str>,
    /// How many entries `names` may have. Any other names are spelt out each time.
    most_names: usize,
    /// The place of the name that is likely to come next.
    next_name: usize,
    depth: Depth,
}

impl<'a> Encoder<'a> {
    pub(crate) fn new(sink: Sink<'a>) -> Self {
        Self::on(Writer::new(sink))
    }

    /// Makes a single piece of any length, which starts with `prefix`.
    pub(crate) fn unbroken(prefix: Vec<u8>) -> Self {
        Self::on(Writer::unbroken(prefix))
    }

    /// Makes a single piece that has every name spelt out, so that a value's bytes don't depend on earlier values.
    pub(crate) fn spelling_out() -> Self {
        Self {
            most_names: 0,
            ..Self::on(Writer::roomy())
        }
    }

    fn on(out: Writer<'a>) -> Self {
        Self {
            out,
            names: Vec::new(),
            most_names: MOST_NAMES,
            next_name: 0,
            depth: Depth::default(),
        }
    }

    /// Adds one value.
    #[inline]
    pub(crate) fn write<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Fault> {
        self.with_stack(|encoder| value.serialize(encoder))
    }

    /// The bytes of `value`, from an encoder that is [spelling names out](Self::spelling_out).
    #[inline]
    pub(crate) fn write_alone<T: Serialize>(&mut self, value: &T) -> Result<&[u8], Fault> {
        self.depth.now = 0;
        let outcome = self.write(value);
        let bytes = self.out.take();
        outcome.map(|()| bytes)
    }

    #[inline]
    fn write_inside<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Fault> {
        self.nested(|encoder| value.serialize(encoder))
    }

    pub(crate) fn deepest(&self) -> Deepest {
        self.depth.deepest
    }

    /// Ends the last piece. Unless `is_whole` is set, that piece tells the receiver that there is no value.
    pub(crate) fn finish(self, is_whole: bool) -> Vec<Vec<u8>> {
        self.out.finish(if is_whole { LAST } else { FAILED })
    }

    #[inline]
    fn name(&mut self, name: &'static str) {
        let is_it = |known: &&str| ptr::eq(*known, name);
        let place = if self.names.get(self.next_name).is_some_and(is_it) {
            Some(self.next_name)
        } else {
            self.names.iter().position(is_it)
        };
        let Some(place) = place else {
            return self.new_name(name);
        };
        self.next_name = place + 1;
        self.out.tag(KNOWN_NAME + place as u8);
    }

    #[inline(never)]
    fn new_name(&mut self, name: &'static str) {
        if self.names.len() == self.most_names {
            return self.out.text(STRING, name.as_bytes());
        }
        self.names.push(name);
        self.out.text(NEW_NAME, name.as_bytes());
    }

    #[inline]
    fn open(&mut self, tag: u8, len: Option<usize>) -> Result<&mut Self, Fault> {
        self.depth.now += 1;
        self.out
            .counted(tag, len.map_or(0, |len| (len as u64).wrapping_add(1)));
        Ok(self)
    }

    #[inline]
    fn variant(&mut self, tag: u8, name: &'static str) -> &mut Self {
        self.out.tag(tag);
        self.name(name);
        self
    }

    /// Writes what serde's own impl for a collection hands over.
    #[inline]
    fn collect<I: IntoIterator>(
        &mut self,
        tag: u8,
        items: I,
        write: impl Fn(&mut Self, &I::Item) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut items = items.into_iter();
        let (least, most) = items.size_hint();
        if least > LARGE && may_hash_alike::<I>() {
            let items: Vec<I::Item> = items.collect();
            self.out.tag(SWEPT);
            self.open(tag, Some(items.len()))?;
            sweeps(items.len()).try_for_each(|index| write(self, &items[index]))?;
        } else {
            self.open(tag, most.filter(|most| *most == least))?;
            items.try_for_each(|item| write(self, &item))?;
        }
        self.close()
    }

    #[inline]
    fn close(&mut self) -> Result<(), Fault> {
        self.depth.now -= 1;
        self.out.tag(END);
        Ok(())
    }
}

impl Nesting for Encoder<'_> {
    #[inline]
    fn depth(&mut self) -> &mut Depth {
        &mut self.depth
    }
}

macro_rules! simple {
    ($($method:ident($($argument:tt: $ty:ty),*) |$encoder:ident| $write:expr;)+) => {$(
        #[inline]
        fn $method(self, $($argument: $ty),*) -> Result<(), Fault> {
            let $encoder = self;
            $write;
            Ok(())
        }
    )+};
}

impl Serializer for &mut Encoder<'_> {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    simple! {
        serialize_bool(value: bool) |to| to.out.tag(if value { TRUE } else { FALSE });
        serialize_u8(value: u8) |to| to.out.number(value.into());
        serialize_u16(value: u16) |to| to.out.number(value.into());
        serialize_u32(value: u32) |to| to.out.number(value.into());
        serialize_u64(value: u64) |to| to.out.number(value);
        serialize_u128(value: u128) |to| to.out.tagged(U128, value.to_le_bytes(), 16);
        serialize_i8(value: i8) |to| to.serialize_i64(value.into())?;
        serialize_i16(value: i16) |to| to.serialize_i64(value.into())?;
        serialize_i32(value: i32) |to| to.serialize_i64(value.into())?;
        serialize_i64(value: i64) |to| to.out.trimmed(SIGNED, (value << 1 ^ value >> 63) as u64);
        serialize_i128(value: i128) |to| to.out.tagged(I128, value.to_le_bytes(), 16);
        serialize_f32(value: f32) |to| to.out.tagged(F32, value.to_le_bytes(), 4);
        serialize_f64(value: f64) |to| to.out.tagged(F64, value.to_le_bytes(), 8);
        serialize_char(value: char) |to| to.out.tagged(CHAR, u32::from(value).to_le_bytes(), 4);
        serialize_str(value: &str) |to| to.out.text(STRING, value.as_bytes());
        serialize_bytes(value: &[u8]) |to| to.out.text(BYTES, value);
        serialize_none() |to| to.out.tag(NONE);
        serialize_unit() |to| to.out.tag(UNIT);
        serialize_unit_struct(_: &'static str) |to| to.out.tag(UNIT);
        serialize_unit_variant(_: &'static str, _: u32, name: &'static str) |to| to.variant(UNIT_VARIANT, name);
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Fault> {
        self.out.tag(SOME);
        self.write_inside(value)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<(), Fault> {
        self.write_inside(value)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        value: &T,
    ) -> Result<(), Fault> {
        self.variant(VARIANT, name).write_inside(value)
    }

    #[inline]
    fn serialize_seq(self, len: Option<usize>) -> Result<Self, Fault> {
        self.open(SEQUENCE, len)
    }

    #[inline]
    fn serialize_tuple(self, len: usize) -> Result<Self, Fault> {
        self.open(SEQUENCE, Some(len))
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &'static str, len: usize) -> Result<Self, Fault> {
        self.open(SEQUENCE, Some(len))
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        len: usize,
    ) -> Result<Self, Fault> {
        self.variant(VARIANT, name).open(SEQUENCE, Some(len))
    }

    #[inline]
    fn serialize_map(self, len: Option<usize>) -> Result<Self, Fault> {
        self.open(MAP, len)
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, len: usize) -> Result<Self, Fault> {
        self.open(STRUCT, Some(len))
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        len: usize,
    ) -> Result<Self, Fault> {
        self.variant(VARIANT, name).open(STRUCT, Some(len))
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<(), Fault> {
        self.collect(SEQUENCE, items, |out, item| out.write(item))
    }

    #[inline]
    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Result<(), Fault> {
        self.collect(MAP, entries, |out, (key, value)| {
            out.write(key).and_then(|()| out.write(value))
        })
    }

    // `is_human_readable` stays `true`, as serde says so itself inside `flatten`, `tag` and `untagged`.
}

macro_rules! compound {
    ($($trait:ident { $($value_method:ident)* $(; $field_method:ident)? })+) => {$(
        impl ser::$trait for &mut Encoder<'_> {
            type Ok = ();
            type Error = Fault;

            $(
                #[inline]
                fn $value_method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Fault> {
                    self.write(value)
                }
            )*

            $(
                #[inline]
                fn $field_method<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), Fault> {
                    self.name(name);
                    self.write(value)
                }

                fn skip_field(&mut self, name: &'static str) -> Result<(), Fault> {
                    self.out.tag(SKIPPED);
                    self.name(name);
                    Ok(())
                }
            )?

            #[inline]
            fn end(self) -> Result<(), Fault> {
                self.close()
            }
        }
    )+};
}

compound! {
    SerializeSeq { serialize_element }
    SerializeTuple { serialize_element }
    SerializeTupleStruct { serialize_field }
    SerializeTupleVariant { serialize_field }
    SerializeMap { serialize_key serialize_value }
    SerializeStruct { ; serialize_field }
    SerializeStructVariant { ; serialize_field }
}

//! From serde values to pieces.

use super::depth::{Deepest, Depth, Nesting};
use super::fault::Fault;
use super::tags::*;
use serde::Serialize;
use serde::ser::{self, Serializer};
use std::{mem, ptr};

/// The most bytes in a piece.
const PIECE: usize = 1 << 16;
/// A piece is full at this length. The rest is for what is written before the next look.
const FULL: usize = PIECE - 256;

/// Where full pieces go.
pub(crate) enum Sink<'a> {
    /// To this function, which leaves them as they are.
    Pass(&'a mut dyn FnMut(&mut Vec<u8>)),
    /// To the result of [`Encoder::finish`].
    Keep(Vec<Vec<u8>>),
}

pub(crate) struct Encoder<'a> {
    piece: Vec<u8>,
    full: usize,
    sink: Sink<'a>,
    names: Vec<&'static str>,
    /// The place of the name that is likely to come next.
    next_name: usize,
    depth: Depth,
}

impl<'a> Encoder<'a> {
    pub(crate) fn new(sink: Sink<'a>) -> Self {
        Self {
            piece: Vec::with_capacity(64),
            full: FULL,
            sink,
            names: Vec::new(),
            next_name: 0,
            depth: Depth::default(),
        }
    }

    /// Makes a single piece of any length, which starts with `prefix`.
    pub(crate) fn unbroken(prefix: Vec<u8>) -> Self {
        Self {
            piece: prefix,
            full: usize::MAX,
            ..Self::new(Sink::Keep(Vec::new()))
        }
    }

    /// Adds one value.
    #[inline]
    pub(crate) fn write<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Fault> {
        self.make_room();
        self.nested(|encoder| value.serialize(encoder))
    }

    pub(crate) fn deepest(&self) -> Deepest {
        self.depth.deepest
    }

    /// Ends the last piece, with the news that there is no value unless `is_whole`.
    pub(crate) fn finish(mut self, is_whole: bool) -> Vec<Vec<u8>> {
        self.piece.push(if is_whole { LAST } else { FAILED });
        match self.sink {
            Sink::Pass(pass) => {
                pass(&mut self.piece);
                Vec::new()
            }
            Sink::Keep(mut pieces) => {
                self.piece.shrink_to_fit();
                pieces.push(self.piece);
                pieces
            }
        }
    }

    #[inline]
    fn make_room(&mut self) {
        if self.piece.len() >= self.full {
            self.next_piece();
        }
    }

    #[cold]
    fn next_piece(&mut self) {
        self.piece.push(MORE);
        match &mut self.sink {
            Sink::Pass(pass) => pass(&mut self.piece),
            Sink::Keep(pieces) => {
                pieces.push(mem::replace(&mut self.piece, Vec::with_capacity(PIECE)))
            }
        }
        self.piece.clear();
    }

    #[inline]
    fn tag(&mut self, tag: u8) -> Result<(), Fault> {
        self.piece.push(tag);
        Ok(())
    }

    /// `tag`, and then the first `len` of `bytes`.
    #[inline]
    fn tagged(&mut self, tag: u8, bytes: u64, len: usize) -> Result<(), Fault> {
        let (mut all, end) = ([tag; 9], self.piece.len() + 1 + len);
        all[1..].copy_from_slice(&bytes.to_le_bytes());
        self.piece.extend_from_slice(&all);
        self.piece.truncate(end);
        Ok(())
    }

    #[inline]
    fn trimmed(&mut self, tag: u8, number: u64) -> Result<(), Fault> {
        let len = (u64::BITS - number.leading_zeros()).div_ceil(8);
        self.tagged(tag + len as u8, number, len as usize)
    }

    #[inline]
    fn number(&mut self, number: u64) -> Result<(), Fault> {
        match number < u64::from(UNSIGNED) {
            true => self.tag(number as u8),
            false => self.trimmed(UNSIGNED, number),
        }
    }

    fn wide(&mut self, tag: u8, bytes: [u8; 16]) -> Result<(), Fault> {
        self.piece.push(tag);
        self.piece.extend_from_slice(&bytes);
        Ok(())
    }

    #[inline]
    fn text(&mut self, tag: u8, mut bytes: &[u8]) -> Result<(), Fault> {
        self.tag(tag)?;
        self.number(bytes.len() as u64)?;
        while bytes.len() > self.full.saturating_sub(self.piece.len()) {
            let fitting;
            (fitting, bytes) = bytes.split_at(self.full.saturating_sub(self.piece.len()));
            self.piece
                .reserve_exact(PIECE.saturating_sub(self.piece.len()));
            self.piece.extend_from_slice(fitting);
            self.next_piece();
        }
        self.piece.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn name(&mut self, name: &'static str) -> Result<(), Fault> {
        let is_it = |known: &&str| ptr::eq(*known, name);
        let place = match self.names.get(self.next_name).is_some_and(is_it) {
            true => Some(self.next_name),
            false => self.names.iter().position(is_it),
        };
        let Some(place) = place else {
            return self.new_name(name);
        };
        self.next_name = place + 1;
        self.tag(KNOWN_NAME + place as u8)
    }

    #[inline(never)]
    fn new_name(&mut self, name: &'static str) -> Result<(), Fault> {
        if self.names.len() == MOST_NAMES {
            return self.text(STRING, name.as_bytes());
        }
        self.names.push(name);
        self.text(NEW_NAME, name.as_bytes())
    }

    #[inline]
    fn open(&mut self, tag: u8, len: Option<usize>) -> Result<&mut Self, Fault> {
        self.tag(tag)?;
        self.number(len.map_or(0, |len| (len as u64).wrapping_add(1)))?;
        Ok(self)
    }

    #[inline]
    fn variant(&mut self, name: &'static str) -> Result<&mut Self, Fault> {
        self.tag(VARIANT)?;
        self.name(name)?;
        Ok(self)
    }

    /// Writes what serde's own impl for a collection hands over.
    #[inline]
    fn collect<I: IntoIterator>(
        &mut self,
        tag: u8,
        items: I,
        write: impl Fn(&mut Self, &I::Item) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        const SWEEPS: usize = 16;
        let mut items = items.into_iter();
        let (least, most) = items.size_hint();
        self.open(tag, most.filter(|most| *most == least))?;
        if least > 1 << 14 && is_hash_table::<I>() {
            // The receiver's table starts small. If it hashes alike, filling it in our order would crowd one end
            // of it, which takes quadratic time, while thin sweeps fill it evenly.
            let items: Vec<I::Item> = items.collect();
            let mut swept = (0..SWEEPS).flat_map(|start| items[start..].iter().step_by(SWEEPS));
            swept.try_for_each(|item| write(self, item))?;
        } else {
            items.try_for_each(|item| write(self, &item))?;
        }
        self.close()
    }

    #[inline]
    fn close(&mut self) -> Result<(), Fault> {
        self.make_room();
        self.tag(END)
    }
}

/// Whether `T` is a hash table, whose order means nothing. The name is all that serde shows of it,
/// and missing one only costs time.
fn is_hash_table<T>() -> bool {
    let name = std::any::type_name::<T>();
    name.starts_with("&std::collections::hash::") || name.starts_with("&hashbrown::")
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
            $write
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
        serialize_bool(value: bool) |out| out.tag(if value { TRUE } else { FALSE });
        serialize_u8(value: u8) |out| out.number(value.into());
        serialize_u16(value: u16) |out| out.number(value.into());
        serialize_u32(value: u32) |out| out.number(value.into());
        serialize_u64(value: u64) |out| out.number(value);
        serialize_u128(value: u128) |out| out.wide(U128, value.to_le_bytes());
        serialize_i8(value: i8) |out| out.serialize_i64(value.into());
        serialize_i16(value: i16) |out| out.serialize_i64(value.into());
        serialize_i32(value: i32) |out| out.serialize_i64(value.into());
        serialize_i64(value: i64) |out| out.trimmed(SIGNED, (value << 1 ^ value >> 63) as u64);
        serialize_i128(value: i128) |out| out.wide(I128, value.to_le_bytes());
        serialize_f32(value: f32) |out| out.tagged(F32, value.to_bits().into(), 4);
        serialize_f64(value: f64) |out| out.tagged(F64, value.to_bits(), 8);
        serialize_char(value: char) |out| out.tag(CHAR).and_then(|()| out.number(value.into()));
        serialize_str(value: &str) |out| out.text(STRING, value.as_bytes());
        serialize_bytes(value: &[u8]) |out| out.text(BYTES, value);
        serialize_none() |out| out.tag(NONE);
        serialize_unit() |out| out.tag(UNIT);
        serialize_unit_struct(_: &'static str) |out| out.tag(UNIT);
        serialize_unit_variant(_: &'static str, _: u32, name: &'static str) |out| out.tag(UNIT_VARIANT).and_then(|()| out.name(name));
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Fault> {
        self.tag(SOME)?;
        self.write(value)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<(), Fault> {
        self.write(value)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        value: &T,
    ) -> Result<(), Fault> {
        self.variant(name)?.write(value)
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
        self.variant(name)?.open(SEQUENCE, Some(len))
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
        self.variant(name)?.open(STRUCT, Some(len))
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
                    self.name(name)?;
                    self.write(value)
                }

                fn skip_field(&mut self, _: &'static str) -> Result<(), Fault> {
                    self.tag(SKIPPED)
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

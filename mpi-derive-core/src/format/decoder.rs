//! From pieces to serde values: what is kept while they are read.

use super::depth::{Deepest, Depth, Nesting};
use super::encoder::variants_of;
use super::fault::Fault;
use super::reader::{Reader, Source, malformed};
use super::tags::*;
use super::variants::Variants;
use bumpalo::Bump;
use serde::Serialize;
use serde::de::{self, Deserialize, DeserializeSeed};
use std::any::TypeId;
use std::collections::BTreeSet;
use std::ptr;

pub(super) type Names = &'static [&'static str];

pub(crate) struct Decoder<'de, 'a> {
    pub(super) reader: Reader<'a>,
    /// Holds what is lent to the value's `Deserialize` until decoding ends.
    pub(super) lent: &'de Bump,
    /// Each with the fields among which it was last found.
    names: Vec<(&'de str, Names)>,
    /// The names that have no place in that table.
    overflow: BTreeSet<&'de str>,
    depth: Depth,
    /// Those of the value under way, and the first that was taken by its number, with the known ones.
    variants: Variants,
    pub(super) guess: Option<(&'de str, Names)>,
    /// The visitors that only take a struct as a sequence, and the place of one that has just refused a map.
    pub(super) positional: Vec<TypeId>,
    pub(super) read_again_from: Option<usize>,
    /// Why the reader was spoiled, if more is known than that it was.
    doubt: Option<&'static str>,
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
        variants: Variants::default(),
        guess: None,
        positional: Vec::new(),
        read_again_from: None,
        doubt: None,
    };
    let result = read(&mut decoder);
    let result = match decoder.doubt {
        Some(doubt) => Err(Fault::new(doubt)),
        None => result,
    };
    decoder.reader.finish(result)
}

impl<'de> Decoder<'de, '_> {
    /// Takes one value.
    #[inline]
    pub(crate) fn read<T: Serialize + Deserialize<'de>>(&mut self) -> Result<T, Fault> {
        self.variants = Variants::default();
        let value = self.value();
        if self.guess.is_some() {
            return self.confirm_guess(value);
        }
        value
    }

    #[cold]
    fn confirm_guess<T: Serialize>(&mut self, value: Result<T, Fault>) -> Result<T, Fault> {
        let (name, known) = self.guess.take().unwrap_or_default();
        let unknown: Fault = de::Error::unknown_variant(name, known);
        match value {
            Ok(value) if variants_of(&value) == Some(self.variants) => Ok(value),
            Ok(value) => {
                self.deepest().discard(value);
                Err(unknown)
            }
            Err(fault) => Err(Fault::new(format_args!(
                "{unknown}; by its number: {fault}"
            ))),
        }
    }

    /// Takes a value inside another.
    #[inline(always)]
    pub(super) fn value<T: Deserialize<'de>>(&mut self) -> Result<T, Fault> {
        let value = T::deserialize(&mut *self);
        match value {
            Ok(value) => Ok(value),
            Err(fault) => self.again(fault),
        }
    }

    #[cold]
    #[inline(never)]
    fn again<T: Deserialize<'de>>(&mut self, fault: Fault) -> Result<T, Fault> {
        let place = self.read_again_from.take().ok_or(fault)?;
        self.reader.go_back(place);
        self.value()
    }

    /// Notes a visitor that has not asked for the fields of the struct at `start`.
    #[cold]
    pub(super) fn refused_as_map(&mut self, start: usize, visitor: TypeId) {
        self.positional.push(visitor);
        self.read_again_from = Some(start);
        self.reader.spoil();
    }

    /// Makes decoding fail for this reason, unless it has failed already.
    #[cold]
    pub(super) fn spoil(&mut self, doubt: &'static str) {
        if !self.reader.is_spoiled {
            self.doubt = Some(doubt);
        }
        self.reader.spoil();
    }

    pub(crate) fn deepest(&self) -> Deepest {
        self.depth.deepest
    }

    #[inline]
    pub(super) fn seeded<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        // A seed can only be used once.
        seed.deserialize(&mut *self)
            .inspect_err(|_| self.read_again_from = None)
    }

    /// A name, and whether it is one of `known`.
    #[inline(always)]
    pub(super) fn name(&mut self, known: Names) -> Result<(&'de str, bool), Fault> {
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

    /// The name of a variant, whether it is one of `known`, and its number.
    #[inline]
    pub(super) fn variant(&mut self, known: Names) -> Result<(&'de str, bool, u64), Fault> {
        let (name, is_known) = self.name(known)?;
        self.variants.add(name);
        Ok((name, is_known, self.reader.number()?))
    }
}

impl Nesting for Decoder<'_, '_> {
    #[inline]
    fn depth(&mut self) -> &mut Depth {
        &mut self.depth
    }
}

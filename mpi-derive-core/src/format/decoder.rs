//! The state of a decoder, which turns pieces into serde values.

use super::depth::{Deepest, Depth, Nesting};
use super::fault::Fault;
use super::hash_order::sweeps;
use super::reader::{Reader, malformed};
use super::tags::*;
use super::writer::Writer;
use bumpalo::Bump;
use std::collections::BTreeSet;
use std::ptr;

pub(super) type Names = &'static [&'static str];

pub(crate) struct Decoder<'de, 'a> {
    pub(super) reader: Reader<'a>,
    /// Holds what is lent to the value's `Deserialize` until decoding ends.
    pub(super) lent: &'de Bump,
    /// The table of names. Each has the list of a struct's fields in which it was last found.
    names: Vec<(&'de str, Names)>,
    /// The length of the table of names at the start of the value.
    names_at_mark: usize,
    /// The names that came after the table was full.
    overflow: BTreeSet<&'de str>,
    pub(super) depth: Depth,
    pub(super) ignored: Ignored<'de>,
    /// Whether serde has put a part of the value since the mark into its own buffer.
    pub(super) is_buffered: bool,
}

/// What the visitors of the open structs have ignored.
#[derive(Default)]
pub(super) struct Ignored<'de> {
    /// The last key, if it is not among the fields that its struct lists.
    pub(super) unlisted: Option<&'de str>,
    /// The unlisted keys whose values were ignored. Those of the innermost struct come last.
    pub(super) names: Vec<&'de str>,
    /// Set from when `fields.rs` offers a visitor a number as a key, until the visitor ignores that key.
    pub(super) is_offering: bool,
}

impl Ignored<'_> {
    /// Notes that a visitor ignores the value of the last key, and says whether there is one to skip.
    pub(super) fn note(&mut self) -> bool {
        self.names.extend(self.unlisted.take());
        !std::mem::take(&mut self.is_offering)
    }
}

impl<'de, 'a> Decoder<'de, 'a> {
    pub(super) fn new(reader: Reader<'a>, lent: &'de Bump) -> Self {
        Self {
            reader,
            lent,
            names: Vec::new(),
            names_at_mark: 0,
            overflow: BTreeSet::new(),
            depth: Depth::default(),
            ignored: Ignored::default(),
            is_buffered: false,
        }
    }

    /// Notes the start of a value that may be read again.
    #[inline]
    pub(super) fn mark(&mut self) {
        self.reader.mark();
        self.names_at_mark = self.names.len();
        self.depth.allowed = Some(Deepest::default());
    }

    /// Goes back to the start of the value.
    pub(super) fn rewind(&mut self) {
        self.reader.rewind();
        self.names.truncate(self.names_at_mark);
    }

    pub(crate) fn deepest(&self) -> Deepest {
        self.depth.deepest
    }

    /// Reads a name, and says whether it is one of `known`.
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

    /// Takes one value without decoding it. Gives its bytes with every name spelt out.
    pub(super) fn copy_value(&mut self) -> Result<Vec<u8>, Fault> {
        let (mut out, mut depth) = (Writer::roomy(), 0_usize);
        loop {
            let tag = self.reader.peek()?;
            if matches!(tag, NEW_NAME | KNOWN_NAME..) {
                out.text(STRING, self.name(&[])?.0.as_bytes());
                continue;
            }
            self.reader.skip();
            match tag {
                UNSIGNED..=LAST_UNSIGNED => out.number(self.reader.trimmed(tag - UNSIGNED)?),
                SIGNED..=LAST_SIGNED => out.trimmed(SIGNED, self.reader.trimmed(tag - SIGNED)?),
                U128 | I128 => out.tagged(tag, self.reader.array::<16>()?, 16),
                F64 => out.tagged(tag, self.reader.array::<8>()?, 8),
                F32 | CHAR => out.tagged(tag, self.reader.array::<4>()?, 4),
                STRING | BYTES => out.text(tag, self.reader.bytes()?),
                SEQUENCE | MAP | STRUCT => {
                    out.counted(tag, self.reader.number()?);
                    depth += 1;
                }
                END => {
                    out.tag(tag);
                    depth = depth.checked_sub(1).ok_or_else(malformed)?;
                }
                UNIT_VARIANT | VARIANT => {
                    out.tag(tag);
                    out.text(STRING, self.name(&[])?.0.as_bytes());
                }
                _ => out.tag(tag),
            }
            if depth == 0 && !matches!(tag, SOME | VARIANT | SWEPT) {
                return Ok(out.take().to_vec());
            }
        }
    }

    /// Takes the collection that follows the tag `SWEPT`, and gives a reader that has its items in their original
    /// order.
    pub(super) fn unswept(&mut self) -> Result<Reader<'a>, Fault> {
        let (tag, len) = (self.reader.tag()?, self.reader.number()?);
        let mut items = Vec::new();
        while !self.reader.take_if(END)? {
            let mut item = self.copy_value()?;
            if tag == MAP {
                item.extend(self.copy_value()?);
            }
            items.push(item);
        }
        let mut items: Vec<(usize, Vec<u8>)> = sweeps(items.len()).zip(items).collect();
        items.sort_unstable_by_key(|(index, _)| *index);
        let mut start = Writer::unbroken(Vec::new());
        start.counted(tag, len);
        let mut pieces = start.finish(MORE);
        let items = items.into_iter().flat_map(|(_, bytes)| bytes);
        pieces.push(items.chain([END, LAST]).collect());
        Ok(Reader::over(pieces))
    }
}

impl Nesting for Decoder<'_, '_> {
    #[inline]
    fn depth(&mut self) -> &mut Depth {
        &mut self.depth
    }
}

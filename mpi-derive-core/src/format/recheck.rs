//! The check of a value that serde has read through its own buffer, as for `flatten`, `tag` and `untagged`.
//!
//! There serde casts numbers and hands out keys where the format can't see it. So the value is encoded again,
//! and compared with what was sent. Not every difference is a fault: a hash table comes back in another order,
//! and a `skip_deserializing` field as its default. Only three differences are faults:
//!
//! - A number or a text is the same but for a cast, so an `untagged` enum has changed its variant.
//! - A struct is the same but for fields that only one side has, for the same reason.
//! - A key is there more often than it was sent, so a flattened map has taken another's.
//!
//! A field that is renamed for writing only and has a default behaves exactly as one with `skip_deserializing`.
//! So that loss can't be told from a right program.

use super::decoder::Decoder;
use super::deserializer::signed;
use super::encoder::Encoder;
use super::fault::Fault;
use super::reader::Reader;
use super::tags::*;
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::iter::zip;

const VARIANT_CHANGED: &str = "an `untagged` enum takes the first variant that fits, so reorder its variants, \
    or give it a `tag`";

impl Decoder<'_, '_> {
    /// Gives a fault if `value`, which has been read since the mark, is known to differ from the value that was
    /// sent.
    #[inline(never)]
    pub(super) fn recheck<T: Serialize>(&mut self, value: &T) -> Result<(), Fault> {
        let mut encoder = Encoder::spelling_out();
        // A spoiled reader has a fault of its own, and a value that can't be encoded gives nothing to compare.
        let (false, Ok(again)) = (self.reader.is_spoiled, encoder.write_alone(value)) else {
            return Ok(());
        };
        self.rewind();
        let sent = self.copy_value()?;
        if sent == again {
            return Ok(());
        }
        let (again, deepest) = (again.to_vec(), self.deepest().max(encoder.deepest()));
        let parse = |mut bytes: Vec<u8>| {
            bytes.push(LAST);
            Node::read(&mut Reader::over(vec![bytes]))
        };
        deepest.with_room(|| parse(sent)?.change_to(&parse(again)?).map_or(Ok(()), Err))
    }
}

/// A value as the format sees it.
struct Node {
    tag: u8,
    /// A digest of all that the value holds, which does not depend on the order of its parts.
    digest: u64,
    content: Content,
}

enum Content {
    Integer(i128),
    Float(f64),
    Text(String),
    /// The items of a sequence, or else each key before its value.
    Parts(Vec<Node>),
    Other,
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Node {
    /// Takes one value, whose names are spelt out.
    fn read(reader: &mut Reader) -> Result<Self, Fault> {
        let mut somes = 0_usize;
        while reader.take_if(SOME)? {
            somes += 1;
        }
        reader.take_if(SWEPT)?;
        let (tag, content) = match reader.peek()? {
            ..=LAST_UNSIGNED => (UNSIGNED, Content::Integer(reader.number()?.into())),
            _ => Self::read_tagged(reader)?,
        };
        let of_content = match &content {
            Content::Integer(number) => hash(number),
            Content::Float(number) => number.to_bits(),
            Content::Text(text) => hash(text),
            Content::Parts(parts) => (parts.chunks(if tag == SEQUENCE { 1 } else { 2 }))
                .map(|entry| hash((entry[0].digest, entry[entry.len() - 1].digest)))
                .fold(0, u64::wrapping_add),
            Content::Other => 0,
        };
        let digest = hash((somes, tag, of_content));
        Ok(Self {
            tag,
            digest,
            content,
        })
    }

    fn read_tagged(reader: &mut Reader) -> Result<(u8, Content), Fault> {
        let tag = reader.tag()?;
        let content = match tag {
            SIGNED..=LAST_SIGNED => {
                let number = signed(reader.trimmed(tag - SIGNED)?);
                return Ok((SIGNED, Content::Integer(number.into())));
            }
            U128 | I128 => Content::Integer(i128::from_le_bytes(reader.array()?)),
            F32 => Content::Float(f32::from_le_bytes(reader.array()?).into()),
            F64 => Content::Float(f64::from_le_bytes(reader.array()?)),
            CHAR => Content::Text(
                char::from_u32(u32::from_le_bytes(reader.array()?))
                    .into_iter()
                    .collect(),
            ),
            STRING | BYTES => Content::Text(String::from_utf8_lossy(reader.bytes()?).into()),
            UNIT_VARIANT => Self::read(reader)?.content,
            VARIANT => Content::Parts(vec![Self::read(reader)?, Self::read(reader)?]),
            SEQUENCE | MAP | STRUCT => {
                reader.number()?;
                // A field that was left out has the tag `SKIPPED` and then its name, so it takes two parts too.
                let mut parts = Vec::new();
                while !reader.take_if(END)? {
                    parts.push(Self::read(reader)?);
                }
                Content::Parts(parts)
            }
            _ => Content::Other,
        };
        Ok((tag, content))
    }

    /// The fault, if `read` differs from this value in one of the three ways.
    fn change_to(&self, read: &Self) -> Option<Fault> {
        use Content::*;
        let sent = match (&self.content, &read.content) {
            _ if self.digest == read.digest => return None,
            (Parts(sent), Parts(parts)) if self.tag == read.tag && self.tag == SEQUENCE => {
                return zip(sent, parts).find_map(|(sent, read)| sent.change_to(read));
            }
            (Parts(sent), Parts(parts)) if self.tag == read.tag => {
                return change_of_entries(self.tag, sent.as_chunks().0, parts.as_chunks().0);
            }
            (Integer(a), Integer(b)) if a == b => a.to_string(),
            (Integer(a), Float(b)) if *a as f64 == *b || f64::from(*a as f32) == *b => {
                a.to_string()
            }
            (Float(a), Float(b)) if self.tag != read.tag && *a as f32 == *b as f32 => {
                format!("{a:?}")
            }
            (Text(a), Text(b)) if self.tag != read.tag && a == b => format!("{a:?}"),
            _ => return None,
        };
        let text = format!("serde reads {sent} back as a value of another type; {VARIANT_CHANGED}");
        Some(Fault::new(text))
    }

    fn name(&self) -> String {
        match &self.content {
            Content::Text(text) => format!("{text:?}"),
            _ => "that is no text".to_owned(),
        }
    }
}

/// As [`Node::change_to`], for the keys and values of a map, a struct or a variant.
fn change_of_entries(tag: u8, sent: &[[Node; 2]], read: &[[Node; 2]]) -> Option<Fault> {
    if tag == MAP && read.len() > sent.len() {
        let mut keys = HashSet::new();
        let [key, _] = read.iter().find(|[key, _]| !keys.insert(key.digest))?;
        return Some(Fault::new(format_args!(
            "serde gives the key {} to two fields, as a map with `flatten` takes every key that is left; \
             keep one such map, as the last field",
            key.name()
        )));
    } else if tag == STRUCT && read.len() != sent.len() {
        let mut both = [sent, read];
        both.sort_by_key(|entries| entries.len());
        let [fewer, more] = both;
        let digests = |[key, value]: &[Node; 2]| (key.digest, value.digest);
        let common: HashSet<_> = fewer.iter().map(digests).collect();
        let is_extra = |entry: &&[Node; 2]| !common.contains(&digests(entry));
        let extra = Vec::from_iter(more.iter().filter(is_extra));
        return (extra.len() + fewer.len() == more.len()).then(|| {
            let name = extra[0][usize::from(extra[0][0].tag == SKIPPED)].name();
            Fault::new(format_args!(
                "serde reads a struct back as another, and only one has the field {name}; {VARIANT_CHANGED}"
            ))
        });
    }
    let by_key = read.iter().map(|[key, value]| (key.digest, value));
    let values: HashMap<u64, &Node> = by_key.collect();
    let mut entries = sent.iter().filter(|[key, _]| key.tag != SKIPPED);
    entries.find_map(|[key, value]| value.change_to(values.get(&key.digest)?))
}

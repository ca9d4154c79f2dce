//! How much of what was sent under some names a decoded value writes again.

use super::decoder::Decoder;
use super::fault::Fault;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use std::collections::HashMap;
use std::fmt::{self, Formatter};
use std::hash::{DefaultHasher, Hash, Hasher};

/// What differs under one name: the numbers, texts and lengths that only one side has.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Difference {
    /// Counted in any order, as a hash set is written in a new one each time.
    pub(super) contents: usize,
    /// Counted with their places in sequences.
    pub(super) order: usize,
}

/// Tallies the leaves of two values, one up and the other down.
pub(super) struct Comparison<'a> {
    names: Vec<u64>,
    /// Those of the structs whose names these are. Another struct may use one for something else.
    signatures: &'a [u64],
    /// The signature of each struct or map in the value, from a first pass, and how many have come.
    found: Vec<u64>,
    opened: usize,
    /// Nothing is counted under these signatures and names, whose values are known not to travel.
    ignored: &'a [(u64, u64)],
    /// By the index of a name, whether places count, and the digest of a leaf with its path.
    tally: HashMap<(usize, bool, u64), isize>,
    sign: isize,
    /// For each name, a digest of what was sent.
    pub(super) sent: Vec<u64>,
}

pub(super) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Tells structs apart by the digests of the names that they write.
pub(super) fn signature(names: impl Iterator<Item = u64>) -> u64 {
    names.fold(0, u64::wrapping_add)
}

impl<'a> Comparison<'a> {
    pub(super) fn new(names: &[&str], signatures: &'a [u64], ignored: &'a [(u64, u64)]) -> Self {
        Self {
            names: names.iter().map(digest).collect(),
            signatures,
            found: Vec::new(),
            opened: 0,
            ignored,
            tally: HashMap::new(),
            sign: 1,
            sent: vec![0; names.len()],
        }
    }

    /// Takes the value that was sent, and in a second call the one that is written again.
    pub(super) fn add(&mut self, decoder: &mut Decoder) -> Result<(), Fault> {
        self.found.clear();
        for _ in 0..2 {
            decoder.rewind();
            (decoder.is_comparing, self.opened) = (true, 0);
            let outcome = Leaves {
                comparison: self,
                under: Under::Other,
                paths: [0; 2],
            }
            .deserialize(&mut *decoder);
            decoder.is_comparing = false;
            outcome?;
        }
        self.sign = -1;
        Ok(())
    }

    pub(super) fn differences(&self) -> Vec<Difference> {
        let mut all = vec![Difference::default(); self.names.len()];
        for ((name, is_placed, _), count) in &self.tally {
            match is_placed {
                true => all[*name].order += count.unsigned_abs(),
                false => all[*name].contents += count.unsigned_abs(),
            }
        }
        all
    }
}

#[derive(Clone, Copy)]
enum Under {
    Other,
    Name(usize),
    Ignored,
}

/// Visits a value, and gives a digest that serves if the value is a key.
struct Leaves<'b, 'a> {
    comparison: &'b mut Comparison<'a>,
    under: Under,
    /// Digests of the way here, without and with places in sequences.
    paths: [u64; 2],
}

impl<'a> Leaves<'_, 'a> {
    fn leaf<E>(self, value: impl Hash) -> Result<u64, E> {
        let (value, comparison) = (digest(value), self.comparison);
        if let Under::Name(name) = self.under {
            let leaves = self.paths.map(|path| digest((path, value)));
            for (is_placed, leaf) in [false, true].into_iter().zip(leaves) {
                *comparison.tally.entry((name, is_placed, leaf)).or_default() += comparison.sign;
            }
            if comparison.sign > 0 {
                comparison.sent[name] = comparison.sent[name].wrapping_add(leaves[0]);
            }
        }
        Ok(value)
    }

    fn inside(&mut self, under: Under, steps: [u64; 2]) -> Leaves<'_, 'a> {
        let paths = match self.under {
            Under::Name(_) => [0, 1].map(|index| digest((self.paths[index], steps[index]))),
            // Only the place of each struct counts on the way to a name.
            _ => [0, digest((self.paths[1], steps[1]))],
        };
        Leaves {
            comparison: self.comparison,
            under,
            paths,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Leaves<'_, '_> {
    type Value = u64;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<u64, D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! leaves {
    ($($method:ident($($value:ident: $ty:ty)?) $leaf:expr;)+) => {$(
        fn $method<E>(self, $($value: $ty)?) -> Result<u64, E> {
            self.leaf($leaf)
        }
    )+};
}

impl<'de> Visitor<'de> for Leaves<'_, '_> {
    type Value = u64;

    fn expecting(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    leaves! {
        visit_bool(value: bool) value;
        visit_i64(value: i64) value;
        visit_u64(value: u64) value;
        visit_i128(value: i128) value;
        visit_u128(value: u128) value;
        visit_f64(value: f64) value.to_bits();
        visit_str(value: &str) value;
        visit_bytes(value: &[u8]) value;
        visit_none() ();
        visit_unit() ();
    }

    fn visit_some<D: Deserializer<'de>>(mut self, from: D) -> Result<u64, D::Error> {
        self.inside(self.under, [0; 2]).deserialize(from)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<u64, A::Error> {
        let (mut len, mut all) = (0, 0_u64);
        while let Some(item) = items.next_element_seed(self.inside(self.under, [0, len]))? {
            (len, all) = (len + 1, all.wrapping_add(item));
        }
        self.leaf(len).map(|len| len ^ all)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<u64, A::Error> {
        let (mut all, mut keys, number) = (0_u64, 0, self.comparison.opened);
        self.comparison.opened += 1;
        let signature_found = self.comparison.found.get(number).copied();
        let is_wanted =
            signature_found.is_some_and(|found| self.comparison.signatures.contains(&found));
        if signature_found.is_none() {
            self.comparison.found.push(0);
        }
        while let Some(key) = entries.next_key_seed(self.inside(Under::Ignored, [0; 2]))? {
            let name = self.comparison.names.iter().position(|name| *name == key);
            keys = signature([keys, key].into_iter());
            let under = match (self.under, name.filter(|_| is_wanted)) {
                (Under::Other, Some(name)) => Under::Name(name),
                (Under::Name(_), _)
                    if self
                        .comparison
                        .ignored
                        .contains(&(signature_found.unwrap_or(0), key)) =>
                {
                    Under::Ignored
                }
                (under, _) => under,
            };
            all = all.wrapping_add(entries.next_value_seed(self.inside(under, [key; 2]))?);
        }
        self.comparison.found[number] = keys;
        self.leaf("a map").map(|map| map ^ all)
    }
}

//! The decoder on damaged bytes.

use crate::format::encoder::Encoder;
use crate::format::read::decode;
use crate::format::writer::Sink;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Leaf { name: String },
    Pair { parts: Vec<Tagged> },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Plain {
    Unit,
    #[serde(rename = "N")]
    Number(i128),
    Fields {
        letter: char,
        ratio: f32,
    },
}

/// Reserves all the room that it is told to expect, which serde's own collections don't.
#[derive(Debug, PartialEq, Serialize)]
struct Trusting(Vec<u64>);

impl<'de> Deserialize<'de> for Trusting {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> serde::de::Visitor<'de> for Trusting {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("numbers")
    }

    fn visit_seq<A: serde::de::SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        assert!(items.size_hint() <= Some(1 << 17));
        while let Some(item) = items.next_element()? {
            self.0.push(item);
        }
        Ok(self)
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Sample {
    #[serde(alias = "E")]
    energy: f64,
    #[serde(skip_deserializing)]
    cached: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    absent: Option<u8>,
    tagged: Tagged,
    plain: BTreeMap<(u8, i64), Option<Plain>>,
    numbers: Trusting,
}

#[test]
fn damaged_bytes_give_an_error_or_a_value() {
    let plain = [
        Plain::Unit,
        Plain::Number(-7),
        Plain::Fields {
            letter: 'é',
            ratio: 0.5,
        },
    ];
    let sample = Sample {
        energy: 1.5,
        cached: 0,
        absent: None,
        tagged: Tagged::Pair {
            parts: vec![Tagged::Leaf {
                name: "leaf".into(),
            }],
        },
        plain: (0..)
            .zip(plain)
            .map(|(key, value)| ((key, -300), Some(value)))
            .collect(),
        numbers: Trusting(vec![1, 1 << 20, u64::MAX]),
    };
    let mut encoder = Encoder::new(Sink::Keep(Vec::new()));
    encoder.write(&sample).unwrap();
    let whole = encoder.finish(true).concat();
    // A piece that says that more follows gets an empty one.
    let read = |mut bytes| {
        decode(
            &mut |piece| *piece = std::mem::take(&mut bytes),
            |decoder| decoder.read::<Sample>(),
        )
    };
    assert_eq!(read(whole.clone()).unwrap(), sample);

    let (mut rng, mut refused) = (fastrand::Rng::with_seed(18), 0);
    for _ in 0..20_000 {
        let mut bytes = whole.clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            match rng.u8(..5) {
                0 => bytes[at] = rng.u8(..),
                1 => bytes.insert(at, rng.u8(0xa0..0xc8)),
                2 => _ = bytes.remove(at),
                3 => drop(bytes.splice(at..=at, [0x88].into_iter().chain([0x7f; 8]))),
                _ => *bytes.last_mut().unwrap() = 0,
            }
        }
        refused += usize::from(read(bytes).is_err());
    }
    assert!((10_000..20_000).contains(&refused), "{refused}");
}

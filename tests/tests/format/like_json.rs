//! A value arrives as it comes back from serde_json, unless JSON would lose a part of it in silence.

use crate::{like_json, sent, sent_as_items, through_json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::mem::discriminant;

include!(concat!(env!("OUT_DIR"), "/serde_types.rs"));

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Rest {
    extra: u8,
}

fn is_default(number: &u32) -> bool {
    *number == 0
}

#[derive(Debug, Default)]
struct Counts {
    arrived: usize,
    /// Of those that JSON reads.
    refused: usize,
}

/// Each value comes with whether a sent name is ignored while a listed one is missing.
fn compare<T: Debug + Serialize + DeserializeOwned>(values: Vec<(T, bool)>, counts: &mut Counts) {
    let (mut items, mut expected) = (Vec::new(), Vec::new());
    for (value, is_lossy) in values {
        let context = format!("{value:?} of {}", std::any::type_name::<T>());
        match (sent(&value), through_json(&value)) {
            // JSON writes `Some(5)` as `5`, and so can take an untagged variant for an earlier one.
            (Ok(ours), Some(json)) if !is_lossy && discriminant(&ours) != discriminant(&json) => {
                assert_eq!(discriminant(&ours), discriminant(&value), "{context}");
            }
            (Ok(ours), Some(json)) if !is_lossy => {
                assert_eq!(format!("{ours:?}"), format!("{json:?}"), "{context}");
                items.push(value);
                expected.push(json);
            }
            // An untagged value that JSON reads as an earlier variant.
            (Err(error), Some(json)) if error.contains("`untagged`") => {
                assert_ne!(discriminant(&json), discriminant(&value), "{context}");
            }
            (Err(error), json) if is_lossy => {
                assert!(error.contains("alias"), "{context}: {error}");
                counts.refused += usize::from(json.is_some());
            }
            (Err(_), None) => {}
            outcomes => panic!("{context}: {outcomes:?}"),
        }
    }
    let expected = format!("{expected:?}");
    assert_eq!(format!("{:?}", sent(&items).unwrap()), expected);
    assert_eq!(format!("{:?}", sent_as_items(&items).unwrap()), expected);
    counts.arrived += items.len();
}

#[test]
fn generated_combinations_of_attributes() {
    let mut counts = Counts::default();
    compare_all(&mut counts);
    assert!(counts.arrived > 300 && counts.refused > 20, "{counts:?}");
}

#[test]
fn types_that_borrow_or_know_json() {
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Masked {
        By { mask: fixedbitset::FixedBitSet },
    }

    #[derive(Debug, Serialize, Deserialize)]
    struct Lopsided {
        #[serde(serialize_with = "as_bytes")]
        bytes: Vec<u8>,
        #[serde(serialize_with = "as_some")]
        plain: u8,
    }

    fn as_bytes<S: serde::Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(bytes)
    }

    fn as_some<S: serde::Serializer>(plain: &u8, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_some(plain)
    }

    let mask = fixedbitset::FixedBitSet::from_iter([1, 70]);
    let Masked::By { mask: arrived } = sent(&Masked::By { mask: mask.clone() }).unwrap();
    assert_eq!(arrived, mask);
    like_json(serde_json::value::to_raw_value(&BTreeMap::from([(1, [2.5])])).unwrap());
    like_json(Lopsided {
        bytes: vec![1, 200],
        plain: 4,
    });
}

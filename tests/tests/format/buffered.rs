//! Values that serde reads through its own buffer: those with `flatten`, `tag` or `untagged`.

use crate::{like_json, sent, sent_as_items, travels};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Alone, as an item, in a hash table, and across the end of a piece.
#[track_caller]
fn is_refused<T: Clone + Debug + Serialize + DeserializeOwned>(value: T, phrase: &str) {
    let table =
        HashMap::<u8, _>::from_iter((0..20).map(|key| (key, (key == 7).then(|| value.clone()))));
    let mut errors = vec![
        sent(&value).unwrap_err(),
        sent_as_items(&[None, Some(value.clone()), None]).unwrap_err(),
        sent(&table).unwrap_err(),
    ];
    errors.extend((65_490..65_530).map(|len| sent(&("x".repeat(len), value.clone())).unwrap_err()));
    for error in errors {
        assert!(error.contains(phrase), "{error}");
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
enum Either<A, B> {
    First(A),
    Second(B),
}

use Either::{First, Second};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Flat {
    x: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Tall {
    x: u8,
    height: u8,
}

#[test]
fn an_untagged_value_that_an_earlier_variant_takes() {
    is_refused(Second::<f32, u64>(16_777_217), "reads 16777217 back");
    is_refused(Second::<f64, i8>(-5), "reorder its variants");
    is_refused(Second::<f32, f64>(0.1), "reads 0.1 back");
    is_refused(Second::<i64, u8>(5), "reads 5 back");
    is_refused(Second::<Option<u8>, u8>(5), "reads 5 back");
    is_refused(Second::<char, String>("a".into()), "reads \"a\" back");
    is_refused(
        Second::<Flat, _>(Tall { x: 1, height: 2 }),
        "field \"height\"",
    );
    travels(vec![
        First(16_777_217_u64),
        Second(0.1_f32),
        Second(f32::NAN),
    ]);
}

#[test]
fn two_flattened_maps() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Species {
        #[serde(flatten)]
        masses: BTreeMap<String, u8>,
        #[serde(flatten)]
        charges: HashMap<String, u8>,
    }

    let (masses, charges) = ([("argon".into(), 40)].into(), [("ion".into(), 1)].into());
    is_refused(Species { masses, charges }, "to two fields");
}

#[test]
fn another_order_and_a_field_that_is_not_read_are_no_fault() {
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[serde(tag = "state")]
    enum State {
        #[default]
        Fresh,
        Used {
            times: u8,
        },
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Cached {
        Cell {
            #[serde(skip_deserializing)]
            cache: (f64, Vec<Tall>, BTreeMap<u8, u8>, State),
            #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
            hint: Option<u8>,
            mass: Either<u8, f64>,
        },
    }

    let tall = |x| Tall { x, height: 1 };
    like_json(Cached::Cell {
        cache: (
            -0.0,
            vec![tall(1)],
            [(1, 1)].into(),
            State::Used { times: 2 },
        ),
        hint: Some(1),
        mass: Second(0.5),
    });

    let set = HashSet::<_>::from_iter((0..200).flat_map(|x| [First(tall(x)), Second(Flat { x })]));
    assert_eq!(sent(&set).unwrap(), set);
    let items = Vec::from_iter((0..20_000).map(|n| [First(n), Second(n.to_string())]));
    assert_eq!(sent_as_items(&items).unwrap(), items);
}

#[test]
fn other_types_are_encoded_once() {
    static WRITINGS: AtomicUsize = AtomicUsize::new(0);

    fn counted<S: Serializer>(value: &f32, to: S) -> Result<S::Ok, S::Error> {
        WRITINGS.fetch_add(1, Relaxed);
        value.serialize(to)
    }

    #[derive(Serialize, Deserialize)]
    struct Item {
        #[serde(serialize_with = "counted")]
        mass: f32,
        json: serde_json::Value,
        either: Option<Either<u8, char>>,
    }

    let json = serde_json::json!({"flags": [true, 1]});
    let item = |either| Item {
        mass: 1.0,
        json: json.clone(),
        either,
    };
    sent_as_items(&[None, Some(First(1)), None].map(item)).unwrap();
    assert_eq!(WRITINGS.load(Relaxed), 4);
}

//! Whatever makes a round trip through serde_json arrives with the same result.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::on_ranks;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::hash::{BuildHasherDefault, DefaultHasher};

include!(concat!(env!("OUT_DIR"), "/serde_types.rs"));

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Rest {
    extra: u8,
}

fn is_default(number: &u32) -> bool {
    *number == 0
}

fn through_json<T: Serialize + DeserializeOwned>(value: &T) -> Option<T> {
    serde_json::from_str(&serde_json::to_string(value).ok()?).ok()
}

/// What the other of two ranks receives.
fn sent<T: Serialize + DeserializeOwned>(world: &SimpleCommunicator, value: T) -> T {
    swapped(world, vec![value]).remove(0)
}

fn swapped<T: Serialize + DeserializeOwned>(
    world: &SimpleCommunicator,
    mut items: Vec<T>,
) -> Vec<T> {
    world.migrate(&mut items, |_| 1 - world.rank()).unwrap();
    items
}

/// Sends the values that JSON takes, alone, as one list and as items, and says how many those are.
fn arrives_like_json<T, Twin>(world: &SimpleCommunicator, values: Vec<T>, twins: Vec<Twin>) -> usize
where
    T: Clone + Debug + Serialize + DeserializeOwned,
    Twin: Debug + Serialize + DeserializeOwned,
{
    let pairs = values.into_iter().zip(&twins);
    let (values, expected): (Vec<T>, Vec<Twin>) = pairs
        .filter_map(|(value, twin)| Some((value, through_json(twin)?)))
        .unzip();
    let (expected, name) = (format!("{expected:?}"), std::any::type_name::<T>());
    let alone = Vec::from_iter(
        values
            .iter()
            .map(|value| sent(world, vec![value.clone()]).remove(0)),
    );
    assert_eq!(format!("{alone:?}"), expected, "{name}");
    assert_eq!(
        format!("{:?}", sent(world, values.clone())),
        expected,
        "{name}"
    );
    let lists = swapped(
        world,
        Vec::from_iter(values.into_iter().map(|value| vec![value])),
    );
    assert_eq!(format!("{:?}", lists.concat()), expected, "{name}");
    lists.len()
}

#[test]
fn generated_combinations_of_attributes() {
    on_ranks(&[2], |world| {
        assert!(all_types(world).iter().sum::<usize>() > 300)
    });
}

#[track_caller]
fn like_json<T: Debug + Serialize + DeserializeOwned>(world: &SimpleCommunicator, value: T) {
    let expected = through_json(&value).unwrap();
    let arrived = world.broadcast_from(0, Some(value)).unwrap();
    assert!(
        world.rank() == 0 || format!("{arrived:?}") == format!("{expected:?}"),
        "{arrived:?}"
    );
}

#[test]
fn no_field_gets_the_value_of_another() {
    fn three() -> u32 {
        3
    }

    #[derive(Debug, Serialize, Deserialize)]
    #[expect(dead_code, reason = "`Debug` reads it")]
    struct Retried {
        #[serde(skip_deserializing)]
        cached: u32,
        #[serde(skip_serializing, default = "three")]
        retries: u32,
    }

    #[derive(Debug, Serialize, Deserialize)]
    #[serde(tag = "type")]
    struct Named {
        #[serde(alias = "title", default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    }

    #[derive(Debug, Serialize, Deserialize)]
    struct Unreadable {
        #[serde(skip_deserializing)]
        cached: u32,
        #[serde(skip_serializing)]
        retries: u32,
    }

    on_ranks(&[2], |world| {
        for cached in [0, 99] {
            like_json(world, Retried { cached, retries: 5 });
            like_json(world, (vec![0.5; 30_000], Retried { cached, retries: 5 }));
        }
        like_json(world, Named { name: None });
        let mut items = Vec::from([0, 99].map(|cached| Unreadable { cached, retries: 1 }));
        let error = world.migrate(&mut items, |_| 1 - world.rank()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Encoding);
        assert!(
            error.to_string().contains("`retries`") && items[1].retries == 1,
            "{error}"
        );
    });
}

#[test]
fn renames_for_writing_inside_each_other() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    struct Inner {
        #[serde(rename(serialize = "A"))]
        axes: [u8; 3],
        #[serde(rename(serialize = "S"))]
        seen: HashSet<u8>,
    }

    impl Default for Inner {
        fn default() -> Self {
            Self {
                axes: [0, 1, 2],
                seen: HashSet::new(),
            }
        }
    }

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Outer {
        #[serde(default, rename(serialize = "I"))]
        inner: Inner,
    }

    on_ranks(&[2], |world| {
        for (axes, len) in [([0, 1, 2], 0), ([2, 1, 0], 0), ([0, 1, 2], 50)] {
            let value = Outer {
                inner: Inner {
                    axes,
                    seen: (0..len).collect(),
                },
            };
            assert_eq!(sent(world, value.clone()), value);
        }
    });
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

    on_ranks(&[2], |world| {
        let mask = fixedbitset::FixedBitSet::from_iter([1, 70]);
        let Masked::By { mask: arrived } = sent(world, Masked::By { mask: mask.clone() });
        assert_eq!(arrived, mask);
        like_json(
            world,
            serde_json::value::to_raw_value(&BTreeMap::from([(1, [2.5])])).unwrap(),
        );
        like_json(
            world,
            Lopsided {
                bytes: vec![1, 200],
                plain: 4,
            },
        );
    });
}

#[test]
fn a_hash_table_is_read_in_its_order() {
    type Unseeded = BuildHasherDefault<DefaultHasher>;

    #[derive(Serialize, Deserialize)]
    #[serde(from = "(Vec<(u64, Rest)>, Vec<u64>)")]
    struct Paired(#[serde(serialize_with = "as_set")] Vec<u64>, Vec<u64>);

    fn as_set<S: serde::Serializer>(keys: &[u64], to: S) -> Result<S::Ok, S::Error> {
        #[derive(PartialEq, Eq, Serialize)]
        struct Key(u64, BTreeMap<&'static str, u8>);

        impl std::hash::Hash for Key {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.0.hash(state);
            }
        }

        let set: HashSet<_, Unseeded> = keys
            .iter()
            .map(|key| Key(*key, [("extra", 1)].into()))
            .collect();
        ORDER.set(set.iter().map(|key| key.0).collect());
        set.serialize(to)
    }

    thread_local!(static ORDER: std::cell::RefCell<Vec<u64>> = const { std::cell::RefCell::new(Vec::new()) });

    impl From<(Vec<(u64, Rest)>, Vec<u64>)> for Paired {
        fn from((set, list): (Vec<(u64, Rest)>, Vec<u64>)) -> Self {
            Self(set.into_iter().map(|item| item.0).collect(), list)
        }
    }

    on_ranks(&[2], |world| {
        let arrived = sent(world, Paired((0..20_001).collect(), vec![7]));
        assert!(arrived.0 == ORDER.take() && arrived.1 == [7]);
        let map: HashMap<u64, Option<String>, Unseeded> = (0..20_001)
            .map(|key| (key, Some(key.to_string())))
            .collect();
        assert!(sent(world, map.clone()) == map);
    });
}

#[test]
fn a_deep_list_inside_a_tag() {
    #[derive(Serialize, Deserialize)]
    struct Node {
        next: Option<Box<Node>>,
    }

    #[derive(Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Holder {
        List { first: Node },
    }

    on_ranks(&[1, 2], |world| {
        for len in [30, 10_000, 60_000] {
            let longer = |next: Node, _| Node {
                next: Some(next.into()),
            };
            let list = || Holder::List {
                first: (1..len).fold(Node { next: None }, longer),
            };
            let root = (world.rank() == 0).then(list);
            let Holder::List { first } = world.broadcast_from(0, root).unwrap();
            let (mut rest, mut found) = (first.next, 1);
            while let Some(node) = rest {
                (rest, found) = (node.next, found + 1);
            }
            assert_eq!(found, len);
        }
    });
}

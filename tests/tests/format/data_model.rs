//! serde's data model, also where it goes beyond JSON's.

use crate::{sent, travels};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasherDefault, DefaultHasher};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(dead_code, reason = "skipped variants shift the others' numbers")]
enum Phase {
    #[serde(skip)]
    Unknown,
    Solid,
    #[serde(skip_deserializing)]
    Plasma,
    Liquid(u8),
    Gas {
        pressure: f32,
    },
    Mixed(u8, Option<()>),
}

#[test]
fn attributes_that_need_a_format_that_describes_itself() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Internal {
        Unit,
        Fields {
            phases: Vec<Phase>,
            nested: Option<Option<u8>>,
            host: std::net::IpAddr,
        },
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(tag = "t", content = "c")]
    enum Adjacent {
        Unit,
        Pair(i8, char),
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(i64),
        Real(f64),
        Text(String),
        List(Vec<Untagged>),
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Flat {
        id: u8,
        #[serde(flatten)]
        inner: Internal,
    }

    let phases = vec![
        Phase::Solid,
        Phase::Liquid(1),
        Phase::Gas { pressure: 0.1 },
        Phase::Mixed(2, Some(())),
    ];
    travels(phases.clone());
    let inner = Internal::Fields {
        phases,
        nested: Some(None),
        host: [127, 0, 0, 1].into(),
    };
    travels([
        Flat { id: 1, inner },
        Flat {
            id: 2,
            inner: Internal::Unit,
        },
    ]);
    travels([Adjacent::Unit, Adjacent::Pair(-128, '語')]);
    travels(Untagged::List(vec![
        Untagged::Number(-1),
        Untagged::Real(1.0),
        Untagged::Text("1".into()),
    ]));
    travels(Some(
        json!({"a": [null, 1, -1, 0.5, u64::MAX, "é"], "b": {"c": true}}),
    ));
    travels((
        Some(None::<u8>),
        Some(json!(null)),
        u128::MAX,
        i128::MIN,
        f64::NAN,
        -0.0_f32,
        i64::MIN,
    ));
    travels(BTreeMap::from([((1_u8, 'x'), ()), ((2, 'y'), ())]));
    travels(Vec::from_iter(
        (0..64).flat_map(|bits| [1_u64 << bits, (1 << bits) - 1]),
    ));
}

#[test]
fn a_hash_table_is_read_in_its_order() {
    type Unseeded = BuildHasherDefault<DefaultHasher>;

    #[derive(Serialize, Deserialize)]
    #[serde(from = "(Vec<(u64, BTreeMap<String, u8>)>, Vec<u64>)")]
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

    impl From<(Vec<(u64, BTreeMap<String, u8>)>, Vec<u64>)> for Paired {
        fn from((set, list): (Vec<(u64, BTreeMap<String, u8>)>, Vec<u64>)) -> Self {
            Self(set.into_iter().map(|item| item.0).collect(), list)
        }
    }

    let arrived = sent(&Paired((0..20_001).collect(), vec![7])).unwrap();
    assert!(arrived.0 == ORDER.take() && arrived.1 == [7]);
    let map: HashMap<u64, Option<String>, Unseeded> = (0..20_001)
        .map(|key| (key, Some(key.to_string())))
        .collect();
    assert!(sent(&map).unwrap() == map);
}

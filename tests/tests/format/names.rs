//! Fields and variants that are written under one name and read under another.

use crate::{like_json, sent, sent_as_items, travels};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Debug;

/// Alone, as an item, and across the end of a piece.
#[track_caller]
fn is_refused<T: Clone + Debug + Serialize + DeserializeOwned>(value: T, name: &str) {
    let mut errors = vec![
        sent(&value).unwrap_err(),
        sent_as_items(&[None, Some(value.clone()), None]).unwrap_err(),
    ];
    errors.extend((65_490..65_530).map(|len| sent(&("x".repeat(len), value.clone())).unwrap_err()));
    for error in errors {
        assert!(
            error.contains(name) && error.contains("#[serde(alias)]"),
            "{error}"
        );
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Defaulted<T> {
    steps: u8,
    #[serde(default, rename(serialize = "E"))]
    energy: T,
}

#[test]
fn a_field_that_is_renamed_for_writing_needs_an_alias() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Required {
        #[serde(rename(serialize = "E"))]
        energy: f64,
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(deny_unknown_fields, rename_all(serialize = "camelCase"))]
    struct Strict {
        time_step: u8,
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(tag = "type")]
    struct BeforeAnother {
        #[serde(rename(serialize = "E"))]
        energy: Option<u8>,
        #[serde(alias = "count")]
        steps: u8,
    }

    #[derive(Debug, Serialize, Deserialize)]
    struct Mended {
        #[serde(default, rename(serialize = "E"), alias = "E")]
        energy: f64,
    }

    is_refused(
        Defaulted {
            steps: 1,
            energy: 2.5,
        },
        "`E`",
    );
    is_refused(Defaulted::<Option<()>>::default(), "`E`");
    is_refused(Defaulted::<()>::default(), "`E`");
    is_refused(Required { energy: 2.5 }, "`E`");
    is_refused(Strict { time_step: 1 }, "`timeStep`");
    is_refused(
        BeforeAnother {
            energy: Some(1),
            steps: 2,
        },
        "`type`, `E`",
    );
    travels(Mended { energy: 2.5 });
}

#[test]
fn a_type_that_hides_errors_does_not_hide_the_loss() {
    fn or_default<'de, D: Deserializer<'de>>(from: D) -> Result<Defaulted<u8>, D::Error> {
        Ok(Deserialize::deserialize(from).unwrap_or_default())
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Lenient(#[serde(deserialize_with = "or_default")] Defaulted<u8>);

    is_refused(
        Lenient(Defaulted {
            steps: 1,
            energy: 2,
        }),
        "`E`",
    );
}

#[test]
fn a_field_that_is_only_written_beside_one_that_is_only_read() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[expect(dead_code, reason = "`Debug` reads it")]
    struct Retried {
        #[serde(skip_deserializing)]
        cached: u32,
        #[serde(skip_serializing, default)]
        retries: u32,
    }

    is_refused(
        Retried {
            cached: 9,
            retries: 5,
        },
        "`cached`",
    );
}

#[test]
fn a_variant_that_is_renamed_for_writing_needs_an_alias() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    enum Closed {
        #[serde(rename(serialize = "AB"))]
        Adams(u8),
        #[serde(rename(serialize = "RK"), alias = "RK")]
        RungeKutta,
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    enum Open {
        #[serde(rename(serialize = "AB"))]
        Adams,
        #[serde(other)]
        Other,
    }

    is_refused(Closed::Adams(3), "`AB`");
    is_refused(Open::Adams, "`AB`");
    travels((Closed::RungeKutta, Open::Other));
}

#[test]
fn an_alias_is_no_missing_field_and_costs_no_second_reading() {
    thread_local!(static READINGS: Cell<usize> = const { Cell::new(0) });

    fn counted<'de, D: Deserializer<'de>>(from: D) -> Result<u8, D::Error> {
        READINGS.set(READINGS.get() + 1);
        u8::deserialize(from)
    }

    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[serde(tag = "type")]
    struct Ordinary {
        #[serde(skip_deserializing)]
        cached: Vec<Defaulted<u8>>,
        #[serde(alias = "count", deserialize_with = "counted")]
        steps: u8,
        #[serde(alias = "title", default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        parts: Vec<Ordinary>,
    }

    let value = Ordinary {
        cached: vec![Defaulted::default()],
        steps: 7,
        name: None,
        parts: vec![Ordinary::default()],
    };
    let arrived = sent_as_items(&vec![value.clone(); 100]).unwrap();
    assert_eq!((arrived[99].steps, READINGS.get()), (7, 200));
    like_json(value);
}

#[test]
fn more_names_than_the_table_holds() {
    #[derive(Clone, Debug)]
    struct Wide(BTreeMap<String, usize>);

    impl Serialize for Wide {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            use serde::ser::SerializeStruct;
            let mut fields = serializer.serialize_struct("Wide", self.0.len())?;
            self.0
                .iter()
                .try_for_each(|(name, value)| fields.serialize_field(name.clone().leak(), value))?;
            fields.end()
        }
    }

    impl<'de> Deserialize<'de> for Wide {
        fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            BTreeMap::deserialize(deserializer).map(Self)
        }
    }

    travels(vec![
        Wide((0..200).map(|n| (format!("f{n}"), n)).collect());
        2
    ])
}

//! serde's attributes and data model, on their way between ranks.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::on_ranks;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::marker::PhantomData;

/// Compares the text, in which NaN equals itself.
#[track_caller]
fn travels<T: Clone + Debug + Serialize + DeserializeOwned>(world: &SimpleCommunicator, value: T) {
    let all = world.all_merge(Concat(vec![value.clone()])).unwrap().0;
    assert_eq!(
        format!("{all:?}"),
        format!("{:?}", vec![value; world.size() as usize])
    );
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
fn a_field_that_is_left_out_when_it_is_none() {
    #[derive(Debug, PartialEq, Reduce, Serialize, Deserialize)]
    #[reduce(sum)]
    struct Sparse {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        best: Option<u64>,
        steps: u64,
        energy: f64,
        hist: Vec<u64>,
    }

    on_ranks(&[1, 2, 3], |world| {
        let times = |n: u64| Sparse {
            best: None,
            steps: n,
            energy: n as f64,
            hist: vec![5 * n, 0],
        };
        assert_eq!(world.all_merge(times(1)), Ok(times(world.size() as u64)));
    });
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

    on_ranks(&[1, 3], |world| {
        let phases = vec![
            Phase::Solid,
            Phase::Liquid(1),
            Phase::Gas { pressure: 0.1 },
            Phase::Mixed(2, Some(())),
        ];
        travels(world, phases.clone());
        let inner = Internal::Fields {
            phases,
            nested: Some(None),
            host: [127, 0, 0, 1].into(),
        };
        travels(
            world,
            [
                Flat { id: 1, inner },
                Flat {
                    id: 2,
                    inner: Internal::Unit,
                },
            ],
        );
        travels(world, [Adjacent::Unit, Adjacent::Pair(-128, '語')]);
        travels(
            world,
            Untagged::List(vec![
                Untagged::Number(-1),
                Untagged::Real(1.0),
                Untagged::Text("1".into()),
            ]),
        );
        travels(
            world,
            Some(json!({"a": [null, 1, -1, 0.5, u64::MAX, "é"], "b": {"c": true}})),
        );
        travels(
            world,
            (
                Some(None::<u8>),
                Some(json!(null)),
                u128::MAX,
                i128::MIN,
                f64::NAN,
                -0.0_f32,
                i64::MIN,
            ),
        );
        travels(world, BTreeMap::from([((1_u8, 'x'), ()), ((2, 'y'), ())]));
        travels(
            world,
            Vec::from_iter((0..64).flat_map(|bits| [1_u64 << bits, (1 << bits) - 1])),
        );
    });
}

#[test]
fn names_that_differ_between_writing_and_reading() {
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[serde(default, rename_all(serialize = "camelCase"))]
    struct Renamed {
        #[serde(skip_serializing_if = "Option::is_none")]
        left_out: Option<u8>,
        time_step: u8,
        #[serde(rename(serialize = "E"))]
        energy: u8,
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(rename_all(serialize = "snake_case"))]
    enum Method {
        RungeKutta,
        #[serde(rename(serialize = "AB"))]
        AdamsBashforth(u8),
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Output {
        #[serde(skip_deserializing)]
        only_written: u8,
        both: u8,
    }

    on_ranks(&[2], |world| {
        travels(
            world,
            (
                Renamed {
                    left_out: None,
                    time_step: 1,
                    energy: 2,
                },
                [Method::RungeKutta, Method::AdamsBashforth(3)],
            ),
        );
        travels(
            world,
            Output {
                only_written: 0,
                both: 3,
            },
        );
    });
}

#[test]
fn a_number_is_not_trusted_after_a_skipped_variant() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    enum Shifted {
        #[serde(skip_deserializing)]
        Old,
        #[serde(rename(serialize = "B"))]
        Second,
        Third,
    }

    on_ranks(&[1, 2], |world| {
        for value in [Shifted::Old, Shifted::Second] {
            let sent = world.broadcast_from(0, Some((Shifted::Third, value)));
            same_error(world, sent, Encoding, &["unknown variant"]);
        }
    });
}

#[test]
fn visitors_written_for_a_format_without_names() {
    use serde::de::{Deserializer, EnumAccess, SeqAccess, VariantAccess, Visitor};
    use std::fmt::{self, Formatter};

    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
    struct Cell {
        id: u32,
        side: Side,
    }

    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
    enum Side {
        Left,
        Right,
    }

    struct Reading<T>(PhantomData<T>);

    impl<'de> Visitor<'de> for Reading<Cell> {
        type Value = Cell;

        fn expecting(&self, f: &mut Formatter) -> fmt::Result {
            f.write_str("a cell")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Cell, A::Error> {
            let (id, side) = (
                fields.next_element()?.unwrap(),
                fields.next_element()?.unwrap(),
            );
            Ok(Cell { id, side })
        }
    }

    impl<'de> Visitor<'de> for Reading<Side> {
        type Value = Side;

        fn expecting(&self, f: &mut Formatter) -> fmt::Result {
            f.write_str("a side")
        }

        fn visit_enum<A: EnumAccess<'de>>(self, data: A) -> Result<Side, A::Error> {
            let (number, variant): (u32, _) = data.variant()?;
            variant.unit_variant()?;
            Ok([Side::Left, Side::Right][number as usize].clone())
        }
    }

    impl<'de> Deserialize<'de> for Cell {
        fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            from.deserialize_struct("Cell", &["id", "side"], Reading::<Self>(PhantomData))
        }
    }

    impl<'de> Deserialize<'de> for Side {
        fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            from.deserialize_enum("Side", &["Left", "Right"], Reading::<Self>(PhantomData))
        }
    }

    on_ranks(&[1, 2], |world| {
        let cell = |id: u32| Cell {
            id,
            side: [Side::Left, Side::Right][id as usize % 2].clone(),
        };
        travels(world, (cell(1), cell(2)));
        travels(world, Some(Some(Box::new(cell(3)))));
        travels(world, BTreeMap::from([(cell(4), 5)]));
        travels(world, BTreeMap::from([(5, cell(7))]));
        travels(world, Ok::<_, u8>(cell(9)));
        // The first one may start at the end of a piece.
        for len in 65_490..65_525 {
            travels(world, ("x".repeat(len), Some(cell(1))));
        }
    });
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

    on_ranks(&[2], |world| {
        travels(
            world,
            vec![Wide((0..200).map(|n| (format!("f{n}"), n)).collect()); 2],
        )
    });
}

#[test]
fn a_value_that_cannot_travel_has_serdes_text() {
    on_ranks(&[1, 2, 3], |world| {
        for (phase, text) in [
            (Phase::Unknown, "Phase::Unknown cannot be serialized"),
            (Phase::Plasma, "unknown variant `Plasma`"),
        ] {
            for culprit in 0..world.size() {
                let own = || {
                    Concat(Vec::from_iter(
                        (world.rank() == culprit).then(|| phase.clone()),
                    ))
                };
                same_error(world, world.all_merge(own()), Encoding, &[text]);
                same_error(world, world.merge_to(0, own()), Encoding, &[text]);
            }
            same_error(
                world,
                world.broadcast_from(0, Some(phase)),
                Encoding,
                &[text],
            );
        }
    });
}

#[test]
fn a_field_with_a_rule_that_serde_skips() {
    #[derive(Clone, Debug, PartialEq, Equivalence, Reduce, Serialize, Deserialize)]
    struct Lossy {
        #[reduce(sum)]
        #[serde(skip)]
        hits: i32,
    }

    #[derive(Debug, PartialEq, Reduce, Serialize, Deserialize)]
    #[reduce(sum)]
    struct Marked(i32, #[serde(skip)] PhantomData<u8>);

    on_ranks(&[1, 3], |world| {
        let (own, named) = (Lossy { hits: 10 }, ["`Lossy::hits`"]);
        same_error(world, world.all_merge(own.clone()), Unsupported, &named);
        same_error(
            world,
            world.merge_to(0, (Sum(1), vec![Some([own.clone()])])),
            Unsupported,
            &named,
        );
        same_error(
            world,
            world.merge_by_key(&mut HashMap::from([(0, own.clone())]), |_| 0),
            Unsupported,
            &named,
        );
        assert_eq!(world.all_reduce(&own).unwrap().hits, 10 * world.size());
        assert_eq!(
            world.all_merge(Marked(1, PhantomData)).unwrap().0,
            world.size()
        );
    });
}

#[test]
fn a_tree_deeper_than_the_stack() {
    #[derive(Clone, Reduce, Serialize, Deserialize)]
    struct Tree(#[reduce(sum)] i32, Vec<Tree>);

    on_ranks(&[1, 3], |world| {
        let chain =
            |depth: usize| (1..depth).fold(Tree(1, vec![]), |child, _| Tree(1, vec![child]));
        let (mut rest, mut depth) = (Some(world.all_merge(chain(20_000)).unwrap()), 0);
        while let Some(mut tree) = rest {
            assert_eq!(tree.0, world.size());
            (rest, depth) = (tree.1.pop(), depth + 1);
        }
        assert_eq!(depth, 20_000);
        same_error(
            world,
            world.all_merge(chain(70_000)),
            Encoding,
            &["deeper than 131072 levels"],
        );
    });
}

//! `all_merge` and `merge_to`.

use crate::common::*;
use mpi_derive_core::ErrorKind::{Encoding, Unsupported};
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{RANK_COUNTS, on_ranks};
use serde::de::Error as _;
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Reduce, Serialize, Deserialize)]
struct Report {
    #[reduce(sum)]
    words: HashMap<String, u64, BuildHasherDefault<DefaultHasher>>,
    #[reduce(max)]
    peaks: BTreeMap<i32, Vec<f64>>,
    #[reduce(concat)]
    log: String,
    #[reduce(concat)]
    lists: BTreeMap<bool, Vec<i32>>,
    #[reduce(union)]
    seen: HashSet<i32>,
    #[reduce(union)]
    sorted: Option<BTreeSet<i32>>,
    #[reduce(nested)]
    first: First<Option<Option<i32>>>,
    #[reduce(last)]
    last: String,
    fixed: (Sum<u128>, ExactSum, ArgMin<i32, i32>),
    stage: Stage,
    stages: BTreeMap<u8, Stage>,
    #[reduce(skip)]
    #[serde(skip)]
    handle: Rc<i32>,
}

#[derive(Clone, Debug, PartialEq, Reduce, Serialize, Deserialize)]
struct Stage {
    #[reduce(sum)]
    calls: u32,
    #[reduce(skip)]
    owner: i32,
}

fn report(rank: i32) -> Report {
    Report {
        words: [("all".to_owned(), 1), (format!("rank {rank}"), 2)]
            .into_iter()
            .collect(),
        peaks: [(rank % 2, vec![rank.into(); 3 - rank as usize % 3])].into(),
        log: format!("<{rank}>"),
        lists: [(rank % 2 == 0, vec![rank; 2])].into(),
        seen: [rank / 2].into(),
        sorted: (rank > 1).then(|| [rank, 0].into()),
        first: First(Some(None)),
        last: rank.to_string(),
        fixed: (
            Sum(u128::MAX / 7),
            [0.1].into_iter().collect(),
            ArgMin {
                value: -rank / 2,
                index: rank,
            },
        ),
        stage: Stage {
            calls: 1,
            owner: rank,
        },
        stages: [(
            0,
            Stage {
                calls: 2,
                owner: rank,
            },
        )]
        .into(),
        handle: Rc::new(rank),
    }
}

#[test]
fn equals_a_serial_fold_for_any_root() {
    on_ranks(&RANK_COUNTS, |world| {
        let (rank, size) = (world.rank(), world.size());
        let mut expected = Report {
            handle: Rc::new(rank),
            ..serial((0..size).map(report))
        };
        expected.stage.owner = rank;
        expected
            .stages
            .values_mut()
            .for_each(|stage| stage.owner = rank);
        assert_eq!(
            expected.log,
            String::from_iter((0..size).map(|rank| format!("<{rank}>")))
        );

        assert_eq!(world.all_merge(report(rank)).unwrap(), expected);
        for root in 0..size {
            assert_eq!(
                world.merge_to(root, report(rank)).unwrap().as_ref(),
                (rank == root).then_some(&expected)
            );
        }
        assert_eq!(world.all_merge(()), Ok(()));

        // Commutative, so every rank computes it. The lengths differ by several pieces.
        let counts = |rank: i32| Sum(vec![f64::from(rank); (rank as usize * 5 % 7) * 9000]);
        assert!(world.all_merge(counts(rank)).unwrap() == serial((0..size).map(counts)));
    });
}

/// Asks for a borrowed string, and must never be cloned.
#[derive(Debug, PartialEq, Eq, Hash, Serialize)]
struct Word(String);

impl Clone for Word {
    fn clone(&self) -> Self {
        panic!("a merge cloned a value")
    }
}

impl<'de> Deserialize<'de> for Word {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer).map(|text| Self(text.to_owned()))
    }
}

#[test]
fn long_values_are_moved_in_pieces() {
    #[derive(Debug, Default, PartialEq, Reduce, Serialize, Deserialize)]
    struct Words(
        #[reduce(concat)] Vec<Word>,
        #[reduce(sum)] HashMap<Word, f64>,
        #[reduce(concat)] String,
    );

    let words = |ranks: std::ops::Range<i32>| {
        let word = |rank: i32, index: usize| Word(format!("{rank}:{}", "é".repeat(index)));
        let each = || {
            ranks
                .clone()
                .flat_map(|rank| (0..500).map(move |index| word(rank, index)))
        };
        Words(
            each().collect(),
            each().map(|word| (word, 0.5)).collect(),
            "語".repeat(100_000 * ranks.len()),
        )
    };
    on_ranks(&[3], move |world| {
        assert!(
            world
                .all_merge(words(world.rank()..world.rank() + 1))
                .unwrap()
                == words(0..3)
        )
    });
    on_ranks(&[2], |world| {
        // Encodings that end just before, at and just after the end of a piece.
        for len in 65_505..65_525 {
            assert!(world.all_merge(Sum(vec![1_u8; len])).unwrap().0 == vec![2; len]);
        }
    });
}

#[test]
fn never_matches_other_messages() {
    on_ranks(&[3], |world| {
        let other = world.duplicate();
        let mut received = 0;
        mpi::request::scope(|scope| {
            let any = world
                .any_process()
                .immediate_receive_into(scope, &mut received);
            assert_eq!(
                world.merge_to(0, Sum(vec![1])).unwrap().is_some(),
                world.rank() == 0
            );
            assert_eq!(other.all_merge(Sum(vec![10])).unwrap().0, [30]);
            assert_eq!(world.all_merge(Sum(vec![1, 2])).unwrap().0, [3, 6]);
            world.process_at_rank((world.rank() + 1) % 3).send(&42);
            any.wait();
        });
        assert_eq!(received, 42);
    });
}

/// Fails to encode at 100, and to decode at 200, after enough bytes to fill several pieces.
#[derive(Debug, PartialEq, Reduce, Serialize, Deserialize)]
pub struct Fussy(
    #[reduce(sum)] Vec<u8>,
    #[reduce(sum)]
    #[serde(serialize_with = "not_100", deserialize_with = "not_200")]
    i32,
    #[reduce(sum)] Vec<u8>,
);

pub fn fussy(n: i32) -> Fussy {
    Fussy(vec![0; 70_000], n, vec![0; 70_000])
}

fn not_100<S: Serializer>(n: &i32, serializer: S) -> Result<S::Ok, S::Error> {
    if *n == 100 {
        Err(S::Error::custom("100"))
    } else {
        n.serialize(serializer)
    }
}

fn not_200<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
    i32::deserialize(deserializer).and_then(|n| {
        if n == 200 {
            Err(D::Error::custom("200"))
        } else {
            Ok(n)
        }
    })
}

#[test]
fn a_failure_on_one_rank_reaches_all() {
    on_ranks(&[1, 3, 4], |world| {
        let (rank, size) = (world.rank(), world.size());
        for culprit in 0..size {
            let phrases = [
                &format!("rank {culprit} could not encode")[..],
                "Fussy`: 100",
            ];
            let own = || fussy(if rank == culprit { 100 } else { 1 });
            same_error(world, world.all_merge(own()), Encoding, &phrases);
            same_error(world, world.merge_to(size - 1, own()), Encoding, &phrases);
        }
        if size == 4 {
            let of = |numbers: [i32; 4]| fussy(numbers[rank as usize]);
            same_error(
                world,
                world.all_merge(of([1, 1, 1, 200])),
                Encoding,
                &["rank 2 could not decode"],
            );
            same_error(
                world,
                world.all_merge(of([1, 1, 50, 50])),
                Encoding,
                &["rank 2 could not encode"],
            );
            // Only the final result is refused.
            same_error(
                world,
                world.merge_to(3, of([25; 4])),
                Encoding,
                &["rank 0 could not encode"],
            );
            same_error(
                world,
                world.merge_to(3, of([197, 1, 1, 1])),
                Encoding,
                &["rank 3 could not decode"],
            );
            let in_order = (of([197, 1, 1, 1]), Affine::default());
            same_error(
                world,
                world.all_merge(in_order),
                Encoding,
                &["rank 1 could not decode"],
            );
        }
        assert_eq!(world.all_merge(fussy(1)).unwrap().1, size);
    });
}

#[test]
fn a_tree() {
    #[derive(Clone, Debug, PartialEq, Reduce, Serialize, Deserialize)]
    struct Profile<T> {
        #[reduce(sum)]
        time: T,
        calls: BTreeMap<String, Profile<T>>,
    }

    on_ranks(&[3], |world| {
        let leaf = |time| Profile {
            time,
            calls: BTreeMap::new(),
        };
        let node = |time, calls: Vec<(&str, _)>| Profile {
            time,
            calls: calls
                .into_iter()
                .map(|(name, call)| (name.to_owned(), call))
                .collect(),
        };
        let own = node(
            1,
            vec![(
                "solve",
                node(2, vec![(["a", "b", "a"][world.rank() as usize], leaf(1))]),
            )],
        );
        assert_eq!(
            world.all_merge(own).unwrap(),
            node(
                3,
                vec![("solve", node(6, vec![("a", leaf(2)), ("b", leaf(1))]))]
            )
        );
    });
}

#[test]
#[expect(clippy::type_complexity, reason = "the derive must see the containers")]
fn a_field_that_serde_skips_is_found_beside_the_struct_itself() {
    #[derive(Clone, Debug, Reduce, Serialize, Deserialize)]
    struct Edge {
        #[reduce(sum)]
        #[serde(skip)]
        flow: u64,
        shortcuts: Vec<Node>,
    }

    #[derive(Clone, Debug, Reduce, Serialize, Deserialize)]
    struct Node(Vec<(Self, Edge)>);

    #[derive(Clone, Debug, Reduce, Serialize, Deserialize)]
    struct Generic<E: Reduce + Clone>(BTreeMap<u8, (Vec<Generic<E>>, Option<[E; 2]>)>);

    on_ranks(&[1, 2], |world| {
        let tree = Node(vec![(
            Node(vec![]),
            Edge {
                flow: 1,
                shortcuts: vec![],
            },
        )]);
        let results = [
            world.all_merge(tree).map(drop),
            world.all_merge(Generic::<Edge>(BTreeMap::new())).map(drop),
        ];
        for result in results {
            same_error(world, result, Unsupported, &["`Edge::flow`"]);
        }
        let leaf = (vec![], Some([Sum(1); 2]));
        let merged = world.all_merge(Generic([(0, leaf)].into())).unwrap();
        assert_eq!(merged.0[&0].1, Some([Sum(world.size()); 2]));
    });
}

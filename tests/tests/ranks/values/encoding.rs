//! What the calls make of serde's attributes, and of values that can't travel. `tests/format/` has the format itself.

use crate::common::*;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::on_ranks;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::marker::PhantomData;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Phase {
    #[serde(skip)]
    Unknown,
    #[serde(skip_deserializing)]
    Plasma,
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

#[test]
fn a_field_that_would_be_lost_is_an_error_and_nothing_moves() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Particle {
        #[serde(default, rename(serialize = "E"))]
        energy: f64,
    }

    on_ranks(&[2, 3], |world| {
        let own = vec![Particle { energy: 2.5 }; world.rank() as usize];
        let (mut items, phrases) = (own.clone(), ["`E`", "alias"]);
        same_error(world, world.migrate(&mut items, |_| 0), Encoding, &phrases);
        assert_eq!(items, own);
        same_error(world, world.all_merge(Concat(own)), Encoding, &phrases);
    });
}

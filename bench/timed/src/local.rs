//! The cases that send nothing: `ExactSum`, and the serde formats that a merge could use.

use crate::timing::Bench;
use crate::types::{scramble, word};
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_describe::SelfDescribed;
use std::collections::HashMap;
use std::hint::black_box;
use xsum::{Xsum, XsumSmall};

pub fn run(bench: &Bench) {
    let uniform = |index: usize| scramble(index * index) as f64 / (1_u64 << 40) as f64;
    exact_sum(bench, "in [0, 1)", uniform);
    exact_sum(bench, "all equal", |_| 0.1);
    exact_sum(bench, "both signs, 60 binades", |index| {
        (uniform(index) - 0.5) * (uniform(index + 7) * 60.0).exp2()
    });

    let len = 100_000;
    formats(
        bench,
        "integer keys",
        len,
        &HashMap::<_, _>::from_iter((0..len).map(|index| (scramble(index), 1_u64))),
    );
    formats(
        bench,
        "string keys",
        len,
        &HashMap::<_, _>::from_iter((0..len).map(|index| (word(index), 1_u64))),
    );
    formats(
        bench,
        "`Vec<f64>`",
        len,
        &Vec::from_iter((0..len).map(uniform)),
    );
}

fn exact_sum(bench: &Bench, case: &str, term: impl Fn(usize) -> f64) {
    let terms: Vec<f64> = (0..1_000_000).map(term).collect();
    let ours = || {
        black_box(&terms)
            .iter()
            .copied()
            .collect::<ExactSum>()
            .value()
    };
    let plain = || black_box(&terms).iter().sum::<f64>();
    let pushed = || {
        let mut sum = ExactSum::default();
        black_box(&terms).iter().for_each(|term| sum.push(*term));
        sum.value()
    };
    // The other accumulator, `XsumLarge`, gets the first two cases wrong in 0.1.6.
    let xsum = || {
        let mut sum = XsumSmall::new();
        sum.add_list(black_box(&terms));
        sum.sum()
    };
    assert!(ours() == xsum() && ours() == pushed() && (ours() / plain() - 1.0).abs() < 1e-6);
    let sums: [(&str, &dyn Fn() -> f64); 4] = [
        ("ours", &ours),
        ("plain loop", &plain),
        ("`push`", &pushed),
        ("`XsumSmall`", &xsum),
    ];
    let contenders = sums.map(|(name, sum)| bench.repeating(name, move || _ = black_box(sum())));
    bench.compare(
        "collecting an `ExactSum`",
        case,
        terms.len(),
        contenders.into(),
    );
}

fn formats<T: Serialize + DeserializeOwned + PartialEq + Clone>(
    bench: &Bench,
    case: &str,
    len: usize,
    value: &T,
) {
    let cbor = || {
        let mut bytes = Vec::new();
        ciborium::into_writer(value, &mut bytes).unwrap();
        ciborium::from_reader(&bytes[..]).unwrap()
    };
    let described = || {
        let bytes = postcard::to_stdvec(&SelfDescribed(value)).unwrap();
        postcard::from_bytes::<SelfDescribed<T>>(&bytes).unwrap().0
    };
    let round_trips: [(&str, &dyn Fn() -> T); 5] = [
        ("postcard", &|| {
            postcard::from_bytes(&postcard::to_stdvec(value).unwrap()).unwrap()
        }),
        ("serde_describe", &described),
        ("bitcode", &|| {
            bitcode::deserialize(&bitcode::serialize(value).unwrap()).unwrap()
        }),
        ("rmp-serde", &|| {
            rmp_serde::from_slice(&rmp_serde::to_vec(value).unwrap()).unwrap()
        }),
        ("ciborium", &cbor),
    ];
    assert!(
        round_trips
            .iter()
            .all(|(_, round_trip)| round_trip() == *value)
    );
    // On one rank, a broadcast encodes and decodes the value, drops that copy, and gives the value back.
    let (alone, mut own) = (SimpleCommunicator::self_comm(), Some(value.clone()));
    let ours = bench.repeating("ours", || {
        own = Some(alone.broadcast_from(0, own.take()).unwrap())
    });
    let others = round_trips
        .map(|(name, round_trip)| bench.repeating(name, move || drop(black_box(round_trip()))));
    bench.compare(
        "encoding and decoding",
        case,
        len,
        [ours].into_iter().chain(others).collect(),
    );
}

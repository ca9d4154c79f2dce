//! The reductions whose size is only known at run time.

use crate::timing::Bench;
use mpi_derive_core::prelude::*;
use std::ffi::c_int;

#[derive(Clone, Reduce)]
#[reduce(sum)]
struct Cluster {
    sum: Vec<f64>,
    count: u64,
}

pub fn run(bench: &Bench) {
    let (world, ranks) = (bench.world, f64::from(bench.world.size()));
    let (len, dimensions) = (256, 128);
    let mut clusters = vec![
        Cluster {
            sum: vec![1.0; dimensions],
            count: 1
        };
        len
    ];
    let mut flat = vec![Sum(1.0); len * (dimensions + 1)];
    world.all_reduce_deep(&mut clusters).unwrap();
    assert!(
        clusters
            .iter()
            .all(|cluster| cluster.sum[7] == ranks && cluster.count == ranks as u64)
    );
    // A count that is reduced again and again would overflow.
    clusters.iter_mut().for_each(|cluster| cluster.count = 0);
    let contenders = vec![
        bench.repeating("ours", || world.all_reduce_deep(&mut clusters).unwrap()),
        bench.repeating("one flat slice", || {
            world.all_reduce_in_place(&mut flat).unwrap()
        }),
    ];
    bench.compare("all_reduce_deep", "clusters of 128", len, contenders);

    type Peer = unsafe extern "C" fn(*const f64, *mut f64, c_int);
    // SAFETY: this is the peer's type.
    let peer = unsafe { bench.peer::<Peer>("immediate_built_in") }.expect("the peers have it");
    for len in [1000, 100_000] {
        let reduce = |values: Vec<Sum<f64>>| {
            world
                .immediate_all_reduce_vec(values)
                .unwrap()
                .wait()
                .unwrap()
        };
        let (mut ours, mut theirs) = (
            reduce(vec![Sum(1.0); len]),
            [vec![1.0; len], vec![0.0; len]],
        );
        assert!(ours.iter().all(|sum| sum.0 == ranks));
        let in_c = || {
            // SAFETY: both buffers have `len` doubles.
            unsafe { peer(theirs[0].as_ptr(), theirs[1].as_mut_ptr(), len as c_int) };
            // Like ours, each call reduces what the last one wrote.
            theirs.swap(0, 1);
        };
        let contenders = vec![
            bench.repeating("ours", || ours = reduce(std::mem::take(&mut ours))),
            bench.repeating("`MPI_Iallreduce`", in_c),
        ];
        bench.compare("immediate_all_reduce_vec", "doubles", len, contenders);
    }
}

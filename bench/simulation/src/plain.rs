//! The peers: MPI's own calls on doubles, with no check.

use mpi::collective::SystemOperation;
use mpi::datatype::{Partition, PartitionMut};
use mpi::topology::SimpleCommunicator;
use mpi::{Count, Rank, ffi};
use mpi_derive_core::prelude::*;
use std::mem;

fn starts(counts: &[Count]) -> Vec<Count> {
    counts
        .iter()
        .scan(0, |end, count| Some(mem::replace(end, *end + count)))
        .collect()
}

fn doubles(counts: &[Count]) -> Vec<f64> {
    vec![1.0; counts.iter().sum::<Count>() as usize]
}

pub fn sum(world: &SimpleCommunicator, len: usize) {
    const IN_PLACE: isize = -222;
    let mut values = vec![1.0; len];
    // SAFETY: that is SMPI's `MPI_IN_PLACE`, which rsmpi lacks, and there are `len` doubles.
    unsafe {
        ffi::MPI_Allreduce(
            IN_PLACE as _,
            values.as_mut_ptr().cast(),
            len as Count,
            ffi::RSMPI_DOUBLE,
            ffi::RSMPI_SUM,
            world.as_raw(),
        )
    };
    assert_eq!(f64::from(world.size()), values[len - 1]);
}

pub fn scan(world: &SimpleCommunicator, len: usize) {
    let mut sums = vec![0.0; len];
    world.scan_into(&vec![1.0; len], &mut sums, SystemOperation::sum());
    assert_eq!(f64::from(world.rank() + 1), sums[len - 1]);
}

pub fn reduce(world: &SimpleCommunicator, len: usize) {
    let (root, terms, mut sums) = (world.process_at_rank(0), vec![1.0; len], vec![0.0; len]);
    if world.rank() > 0 {
        return root.reduce_into(&terms, SystemOperation::sum());
    }
    root.reduce_into_root(&terms, &mut sums, SystemOperation::sum());
    assert_eq!(f64::from(world.size()), sums[len - 1]);
}

pub fn gather(world: &SimpleCommunicator, len: Count) {
    let (root, own) = (world.process_at_rank(0), doubles(&[len]));
    if world.rank() > 0 {
        root.gather_into(&len);
        return root.gather_varcount_into(&own);
    }
    let mut counts = vec![0; world.size() as usize];
    root.gather_into_root(&len, &mut counts);
    root.gather_varcount_into_root(
        &own,
        &mut PartitionMut::new(&mut doubles(&counts), &counts[..], starts(&counts)),
    );
}

pub fn scatter(world: &SimpleCommunicator, each: Count) {
    let (root, mut len) = (world.process_at_rank(0), 0);
    if world.rank() > 0 {
        root.scatter_into(&mut len);
        return root.scatter_varcount_into(&mut doubles(&[len]));
    }
    let counts = vec![each; world.size() as usize];
    root.scatter_into_root(&counts, &mut len);
    root.scatter_varcount_into_root(
        &Partition::new(&doubles(&counts), &counts[..], starts(&counts)),
        &mut doubles(&[len]),
    );
}

pub fn all_gather(world: &SimpleCommunicator, len: Count) {
    let mut counts = vec![0; world.size() as usize];
    world.all_gather_into(&len, &mut counts);
    let mut all = doubles(&counts);
    world.all_gather_varcount_into(
        &doubles(&[len]),
        &mut PartitionMut::new(&mut all, &counts[..], starts(&counts)),
    );
}

pub fn swap_counts(world: &SimpleCommunicator, counts: &[Count]) -> Vec<Count> {
    let mut received = counts.to_vec();
    world.all_to_all_into(counts, &mut received);
    received
}

pub fn all_to_all(world: &SimpleCommunicator, counts: &[Count]) {
    all_to_all_known(world, counts, &swap_counts(world, counts));
}

pub fn all_to_all_known(world: &SimpleCommunicator, counts: &[Count], received: &[Count]) {
    world.all_to_all_varcount_into(
        &Partition::new(&doubles(counts), counts, starts(counts)),
        &mut PartitionMut::new(&mut doubles(received), received, starts(received)),
    );
}

pub fn broadcast(world: &SimpleCommunicator, mut len: usize) {
    world.process_at_rank(0).broadcast_into(&mut len);
    broadcast_known(world, len);
}

pub fn broadcast_known(world: &SimpleCommunicator, len: usize) {
    world.process_at_rank(0).broadcast_into(&mut vec![1.0; len]);
}

/// Sends each of the `neighbours` its number of doubles, and receives as many.
pub fn exchange(world: &SimpleCommunicator, neighbours: &[(Rank, usize)]) {
    let sent = Vec::from_iter(neighbours.iter().map(|(_, len)| vec![1.0; *len]));
    let mut received = sent.clone();
    let neighbours = || {
        neighbours
            .iter()
            .map(|(rank, _)| world.process_at_rank(*rank))
    };
    mpi::request::scope(|scope| {
        let rooms = neighbours().zip(&mut received);
        let receives = Vec::from_iter(
            rooms.map(|(from, room)| from.immediate_receive_into(scope, &mut room[..])),
        );
        let sends = Vec::from_iter(
            neighbours()
                .zip(&sent)
                .map(|(to, sent)| to.immediate_send(scope, &sent[..])),
        );
        receives.into_iter().for_each(|request| _ = request.wait());
        sends.into_iter().for_each(|request| _ = request.wait());
    });
}

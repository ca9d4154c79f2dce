//! Generic code can repeat each bound of a public signature.

use mpi_derive_core::prelude::*;
use mpi_derive_core::{Error, HasEquivalence, HasSerde, Selection};

pub fn by_view<T: Wire>(
    halo: &mut Halo,
    view: impl Selection<T>,
    owned: &[T],
    ghosts: &mut [T],
) -> Result<(), Error> {
    halo.update_view(view, owned, ghosts)
}

pub fn concat<T: HasEquivalence>(comm: &impl Communicator, own: &[T]) -> Result<Vec<T>, Error> {
    comm.all_concat(own)
}

pub fn to_first<T: HasSerde>(comm: &impl Communicator, items: &mut Vec<T>) -> Result<(), Error> {
    comm.migrate(items, |_| 0)
}

pub fn by_key<M: KeyedMap<Key = u64>>(comm: &impl Communicator, map: &mut M) -> Result<(), Error> {
    comm.merge_by_key(map, |key| comm.owner_of(key))
}

fn main() {}

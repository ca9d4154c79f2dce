//! `Halo::from_ids`. The ranks must agree on the type of the ids.

use super::directory::{Directory, Hashing};
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::halo::methods::Halo;
use crate::halo::plan::{self, Link};
use crate::layout::wire::Whole;
use crate::packed::proofs::Plain;
use crate::runtime::active::Active;
use crate::runtime::comm::Comm;
use mpi::topology::Communicator;
use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::Hash;

impl Halo {
    /// The halo in which this rank has a ghost for each `needed` id that another rank owns. For meshes
    /// and graphs with global ids.
    ///
    /// Gives the index of each needed id in one array, of the owned items and then the ghosts. An id gets
    /// one ghost however often it is needed, and the ghosts are in the order in which they are first needed.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// # let (cell_ids, neighbour_ids) = ([17_u64, 4], [4_u64, 99]);
    /// let (mut halo, neighbours) = Halo::from_ids(&world, &cell_ids, &neighbour_ids)?;
    /// let mut heat = vec![1.0; halo.owned_len() + halo.ghost_count()];
    /// halo.update_in_place(&mut heat)?;
    /// let around: f64 = neighbours.iter().map(|index| heat[*index]).sum();
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a needed id has no owner, or any id is owned twice, every rank gets an error that shows it.
    #[track_caller]
    pub fn from_ids<K: Whole + Hash + Eq + Debug>(
        comm: &(impl Communicator + ?Sized),
        owned: &[K],
        needed: &[K],
    ) -> Result<(Self, Vec<usize>), Error> {
        let active = Active::enter("`Halo::from_ids`");
        let call = Call::new(&active, comm, None)?;
        active.counting_only(size_of_val(owned) + size_of_val(needed), || {
            call.guard(|| from_ids(call, owned, needed))
        })
    }
}

fn from_ids<K: Whole + Hash + Eq + Debug>(
    call: Call<K>,
    owned: &[K],
    needed: &[K],
) -> Result<(Halo, Vec<usize>), Error> {
    let mut problem = None;
    let mut owned_twice = |id: &K, links: [Link; 2]| {
        problem.get_or_insert_with(|| duplicate(&call.comm, id, links));
    };
    let mut places = HashMap::with_capacity_and_hasher(owned.len(), Hashing::default());
    for (index, id) in owned.iter().enumerate() {
        if let Some(first) = places.insert(id, index) {
            owned_twice(id, [first, index].map(|index| (call.comm.rank, index)));
        }
    }
    let mut ghosts = Vec::new();
    let indices = Vec::from_iter(needed.iter().map(|id| {
        *places.entry(id).or_insert_with(|| {
            ghosts.push(Plain::WHOLE.copy(id));
            owned.len() + ghosts.len() - 1
        })
    }));
    drop(places);

    let links = Directory::new(call, owned, owned_twice)?.find(call, &ghosts)?;
    let unknown = links.iter().position(Option::is_none).map(|ghost| {
        let text = format!("needs the id {:?}, which no rank owns", ghosts[ghost]);
        Problem::new(ErrorKind::UnknownId, text)
    });
    call.agree(problem.or(unknown))?;
    let links = Vec::from_iter(links.into_iter().flatten());
    Ok((
        Halo(plan::wanting(call.on(), owned.len(), &links, None)?),
        indices,
    ))
}

/// The problem of an id with two owners. It names those, and not the rank that has found it: that is the id's home,
/// which means nothing to the user.
#[cold]
fn duplicate(comm: &Comm, id: &impl Debug, links: [Link; 2]) -> Problem {
    let [first, second] = links.map(|(rank, index)| {
        let rank = comm.world_rank(rank).unwrap_or(rank);
        format!("by rank {rank} at index {index}")
    });
    let text = format!(
        "the id {id:?} is owned twice, {first} and {second}; to give each shared id one owner, use `locate`"
    );
    Problem::of_any_rank(ErrorKind::DuplicateId, text)
}

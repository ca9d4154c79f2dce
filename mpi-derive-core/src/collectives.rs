//! The trait `Collectives`.

#![forbid(unsafe_code)]

use crate::check::agreement::all_ok;
use crate::check::call::Call;
use crate::check::error::Error;
use crate::ids::{directory, owner_of};
use crate::items::foreign::{HasEquivalence, require_plain};
use crate::items::gather;
use crate::items::offsets::{self, Offsets};
use crate::items::parts::Counted;
use crate::items::{self, all_to_all, grouped, scatter};
use crate::layout::wire::{Whole, Wire};
#[cfg(feature = "npy")]
use crate::npy::{self, storable::require_storable};
use crate::packed::deep::Parts;
use crate::packed::proofs::Plain;
use crate::packed::reducer::Reducer;
use crate::reduce::nested::Reduce;
use crate::reductions::blocking::{reduce_column, reduce_slice};
use crate::reductions::flow::Flow;
use crate::reductions::immediate::{self, Pending};
use crate::reductions::one_value::{on_every_rank, on_some_ranks};
use crate::reductions::{deep, reduce_scatter};
use crate::runtime::active::Active;
use crate::sort::balance::{self, KeyRanges};
use crate::sort::sort_by;
#[cfg(feature = "merge")]
use crate::values::merge_by_key::{self, KeyedMap};
#[cfg(feature = "merge")]
use crate::values::{broadcast, merge, migrate};
use mpi::Rank;
use mpi::topology::Communicator;
#[cfg(feature = "merge")]
use serde::{Serialize, de::DeserializeOwned};
use std::cmp::Ordering;
use std::fmt::Display;
use std::hash::Hash;
#[cfg(feature = "npy")]
use std::path::Path;

/// Reductions and data movement, on every rsmpi communicator.
///
/// *Needs the feature `collectives`.*
///
/// Every rank of the communicator must call the same methods in the same order, from the same
/// [lines](crate::manual::faults#calls-from-different-lines). Values combine in rank order,
/// and skipped fields stay as the calling rank had them. The manual says
/// [which to pick](crate::manual::collectives).
///
/// # Errors
///
/// If the ranks disagree on the method, the type, the root, the counts, a slice's length or the line,
/// each gets the same [`Error`], with buffers unchanged and the communicator still usable. A root out of
/// range and an inter-communicator are errors too.
///
/// # Panics
///
/// If MPI is not running, or this thread may not call it. A panic in your code during a collective
/// of several ranks [ends the job](crate::manual::faults), as do an integer that
/// [overflows](crate::manual::reduce#overflow) and a call that overlaps another on one communicator.
pub trait Collectives: Communicator {
    /// Combines one value from each rank, and gives every rank the result (`MPI_Allreduce`).
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let (Sum(cells), Max(speed)) = world.all_reduce(&(Sum(1000_u64), Max(2.5)))?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn all_reduce<T: Reduce + Wire + Clone>(&self, value: &T) -> Result<T, Error> {
        let active = Active::enter("`all_reduce`");
        let call = Call::new(&active, self, None)?;
        on_every_rank(call, Flow::All, &Reducer::OWN, value)
    }

    /// As [`all_reduce`](Self::all_reduce), by a closure that folds its second argument, from later
    /// ranks, into its first. It must be associative, and may capture state that is the same on all ranks.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// # let (residue, modulus) = (5_u64, 7);
    /// let total = world.all_reduce_with(&residue, |a, b| *a = (*a + b) % modulus)?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn all_reduce_with<T: Whole + Clone>(
        &self,
        value: &T,
        combine: impl Fn(&mut T, &T) + Sync,
    ) -> Result<T, Error> {
        let active = Active::enter("`all_reduce_with`");
        let call = Call::new(&active, self, None)?.with_closure(&combine);
        on_every_rank(
            call,
            Flow::All,
            &Reducer::closure(Plain::<T>::WHOLE, &combine),
            value,
        )
    }

    /// Combines one value from each rank. `None` on all ranks but `root` (`MPI_Reduce`).
    #[track_caller]
    fn reduce_to<T: Reduce + Wire + Clone>(
        &self,
        root: Rank,
        value: &T,
    ) -> Result<Option<T>, Error> {
        let active = Active::enter("`reduce_to`");
        let call = Call::new(&active, self, Some(root))?;
        on_some_ranks(call, Flow::To(root), &Reducer::OWN, value)
    }

    /// Combines the values of the ranks up to and including this one (`MPI_Scan`).
    #[track_caller]
    fn scan<T: Reduce + Wire + Clone>(&self, value: &T) -> Result<T, Error> {
        let active = Active::enter("`scan`");
        let call = Call::new(&active, self, None)?;
        on_every_rank(call, Flow::Scan, &Reducer::OWN, value)
    }

    /// Combines the values of the ranks before this one. `None` on rank 0 (`MPI_Exscan`).
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let (world, layer) = (universe.world(), 0.5);
    /// let depth_above = world.exclusive_scan(&Sum(layer))?.map_or(0.0, |sum| sum.0);
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn exclusive_scan<T: Reduce + Wire + Clone>(&self, value: &T) -> Result<Option<T>, Error> {
        let active = Active::enter("`exclusive_scan`");
        let call = Call::new(&active, self, None)?;
        on_some_ranks(call, Flow::ExclusiveScan, &Reducer::OWN, value)
    }

    /// Starts an [`all_reduce`](Self::all_reduce) without waiting for other ranks (`MPI_Iallreduce`).
    ///
    /// Several may be in flight, and other collectives may run in between.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let pending = world.immediate_all_reduce(&Max(1e-3))?;
    /// // Compute the next step here.
    /// let Max(residual) = pending.wait()?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn immediate_all_reduce<T: Reduce + Wire + Clone>(
        &self,
        value: &T,
    ) -> Result<Pending<T>, Error> {
        let active = Active::enter("`immediate_all_reduce`");
        let call = Call::new(&active, self, None)?;
        Ok(immediate::of_value(call, &Reducer::OWN, value))
    }

    /// Starts an all-reduce of `values`, element by element, without waiting for other ranks
    /// (`MPI_Iallreduce`). [`Pending::wait`] gives the `Vec` back.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// # let local_dots = vec![0.5, 1.5];
    /// let pending = world.immediate_all_reduce_vec(local_dots.into_iter().map(Sum).collect())?;
    /// // Apply the matrix here.
    /// let dots: Vec<Sum<f64>> = pending.wait()?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn immediate_all_reduce_vec<T: Reduce + Wire>(
        &self,
        values: Vec<T>,
    ) -> Result<Pending<Vec<T>>, Error> {
        let active = Active::enter("`immediate_all_reduce_vec`");
        let call = Call::new(&active, self, None)?;
        Ok(immediate::of_vec(call, &Reducer::OWN, values))
    }

    /// Reduces `values` element by element, and gives rank `r` the next `counts[r]` results
    /// (`MPI_Reduce_scatter`).
    ///
    /// It is an error unless there is one count per rank and they add up to `values.len()`.
    #[track_caller]
    fn reduce_scatter<T: Reduce + Wire + Clone>(
        &self,
        values: &[T],
        counts: &[usize],
    ) -> Result<Vec<T>, Error> {
        let active = Active::enter("`reduce_scatter`");
        let call = Call::new(&active, self, None)?;
        reduce_scatter::reduce_scatter(call, &Reducer::OWN, values, counts)
    }

    /// Reduces `values` element by element, in place on every rank (`MPI_Allreduce`).
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let mut forces = vec![[0.0; 3]; 1000];
    /// world.all_reduce_in_place(Sum::from_mut_slice(&mut forces))?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn all_reduce_in_place<T: Reduce + Wire>(&self, values: &mut [T]) -> Result<(), Error> {
        let active = Active::enter("`all_reduce_in_place`");
        let call = Call::new(&active, self, None)?;
        reduce_slice(call, Flow::All, &Reducer::OWN, values).map(drop)
    }

    /// As [`all_reduce_in_place`](Self::all_reduce_in_place), by a closure as in
    /// [`all_reduce_with`](Self::all_reduce_with).
    #[track_caller]
    fn all_reduce_in_place_with<T: Whole + Clone>(
        &self,
        values: &mut [T],
        combine: impl Fn(&mut T, &T) + Sync,
    ) -> Result<(), Error> {
        let active = Active::enter("`all_reduce_in_place_with`");
        let call = Call::new(&active, self, None)?.with_closure(&combine);
        reduce_slice(
            call,
            Flow::All,
            &Reducer::closure(Plain::<T>::WHOLE, &combine),
            values,
        )
        .map(drop)
    }

    /// [`scan`](Self::scan), element by element and in place (`MPI_Scan`).
    #[track_caller]
    fn scan_in_place<T: Reduce + Wire>(&self, values: &mut [T]) -> Result<(), Error> {
        let active = Active::enter("`scan_in_place`");
        let call = Call::new(&active, self, None)?;
        reduce_slice(call, Flow::Scan, &Reducer::OWN, values).map(drop)
    }

    /// Reduces `values` element by element into those of `root`. Other ranks' stay as they are
    /// (`MPI_Reduce`).
    #[track_caller]
    fn reduce_in_place_to<T: Reduce + Wire>(
        &self,
        root: Rank,
        values: &mut [T],
    ) -> Result<(), Error> {
        let active = Active::enter("`reduce_in_place_to`");
        let call = Call::new(&active, self, Some(root))?;
        reduce_slice(call, Flow::To(root), &Reducer::OWN, values).map(drop)
    }

    /// All-reduces one field of each element in place (`MPI_Allreduce`). The elements may be of any type.
    ///
    /// `field` is called up to twice per element: to read it, and to write the result. It runs between
    /// the call's messages, so it must not use this communicator.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// struct Atom { rho: f64, neighbours: Vec<usize> }
    ///
    /// let mut atoms = vec![Atom { rho: 0.5, neighbours: vec![] }];
    /// world.all_reduce_field(&mut atoms, |atom| Sum::from_mut(&mut atom.rho))?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn all_reduce_field<E, T: Reduce + Wire>(
        &self,
        elements: &mut [E],
        field: impl FnMut(&mut E) -> &mut T,
    ) -> Result<(), Error> {
        let active = Active::enter("`all_reduce_field`");
        let call = Call::new(&active, self, None)?.with_closure(&field);
        reduce_column(call, &Reducer::OWN, elements, field)
    }

    /// All-reduces a value in place, through `Vec`s, boxed slices and dynamic arrays whose sizes are
    /// only known at run time but are the same on all ranks. It needs neither `Equivalence` nor serde.
    ///
    /// A length or a shape that differs is a `LengthMismatch` that names the field. A map, or a
    /// `concat`, is an error of `cargo build`. The manual has the [details](crate::manual::reduce#sizes-known-at-run-time).
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// #[derive(Clone, Reduce)]
    /// #[reduce(sum)]
    /// struct Cluster { sum: Vec<f64>, count: u64 }
    ///
    /// let mut clusters = vec![Cluster { sum: vec![0.0; 128], count: 0 }; 16];
    /// world.all_reduce_deep(&mut clusters)?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn all_reduce_deep<T: Reduce>(&self, value: &mut T) -> Result<(), Error> {
        let active = Active::enter("`all_reduce_deep`");
        let call = Call::new(&active, self, None)?;
        let plain = Parts::PLAIN;
        deep::all_reduce_deep(call, call.comm.guard(|| Parts::of(value, plain)))
    }

    /// Combines values whose size differs from rank to rank, and gives every rank the result.
    ///
    /// *Needs the feature `merge`.*
    ///
    /// It is an error on every rank if one can't encode or decode a value. The manual has the
    /// [details](crate::manual::serde_values#merging).
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let words = std::collections::HashMap::from([("rank".to_owned(), 2_u64)]);
    /// let Sum(words) = world.all_merge(Sum(words))?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[cfg(feature = "merge")]
    #[track_caller]
    fn all_merge<T: Reduce + Serialize + DeserializeOwned>(&self, value: T) -> Result<T, Error> {
        let active = Active::enter("`all_merge`");
        let call = Call::new(&active, self, None)?;
        Ok(merge::by_rules(call, value)?.expect("without a root, every rank gets the result"))
    }

    /// As [`all_merge`](Self::all_merge), but `None` on all ranks except `root`.
    ///
    /// *Needs the feature `merge`.*
    #[cfg(feature = "merge")]
    #[track_caller]
    fn merge_to<T: Reduce + Serialize + DeserializeOwned>(
        &self,
        root: Rank,
        value: T,
    ) -> Result<Option<T>, Error> {
        let active = Active::enter("`merge_to`");
        merge::by_rules(Call::new(&active, self, Some(root))?, value)
    }

    /// As [`all_merge`](Self::all_merge), by a closure that folds its second argument, from later
    /// ranks, into its first. It must be associative.
    ///
    /// *Needs the feature `merge`.*
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// # let (scores, k) = (vec![9_u32, 4], 3);
    /// let top = world.all_merge_with(scores, |best: &mut Vec<u32>, more| {
    ///     best.extend(more);
    ///     best.sort_by(|a, b| b.cmp(a));
    ///     best.truncate(k);
    /// })?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[cfg(feature = "merge")]
    #[track_caller]
    fn all_merge_with<T: Serialize + DeserializeOwned>(
        &self,
        value: T,
        combine: impl FnMut(&mut T, T),
    ) -> Result<T, Error> {
        let active = Active::enter("`all_merge_with`");
        let call = Call::new(&active, self, None)?.with_closure(&combine);
        Ok(merge::by_closure(call, value, combine)?
            .expect("without a root, every rank gets the result"))
    }

    /// Sends each entry of a `HashMap` or `BTreeMap` to the rank that `owner` names for its key.
    /// Afterwards `map` has only this rank's keys, each with all ranks' values combined in rank order.
    ///
    /// *Needs the feature `merge`.*
    ///
    /// No rank ever holds the whole. `owner` is called once per key, before anything is sent, and must
    /// give a key the same rank everywhere. If a key would end up on two ranks, that is an `OwnerMismatch`.
    /// After an error, every rank has the map that it had.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let mut counts = std::collections::HashMap::from([("rank".to_owned(), Sum(2_u64))]);
    /// world.merge_by_key(&mut counts, |word| world.owner_of(word))?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[cfg(feature = "merge")]
    #[track_caller]
    fn merge_by_key<M: KeyedMap>(
        &self,
        map: &mut M,
        owner: impl FnMut(&M::Key) -> Rank,
    ) -> Result<(), Error> {
        let active = Active::enter("`merge_by_key`");
        merge_by_key::merge_by_key(Call::new(&active, self, None)?, map, owner)
    }

    /// A rank for `key`: evenly spread over the ranks, and the same on all that run one build. It is
    /// not collective. Don't store the result, as it may change with the compiler.
    fn owner_of<K: Hash + ?Sized>(&self, key: &K) -> Rank {
        owner_of::owner_of(key, self.size())
    }

    /// The value of `root`, on every rank (`MPI_Bcast`). Other ranks' values are dropped, and `None`
    /// on the root is an error. For plain values there is [`broadcast_in_place`](Self::broadcast_in_place).
    ///
    /// *Needs the feature `merge`.*
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let names = (world.rank() == 0).then(|| vec!["argon".to_owned()]);
    /// let names: Vec<String> = world.broadcast_from(0, names)?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[cfg(feature = "merge")]
    #[track_caller]
    fn broadcast_from<T: Serialize + DeserializeOwned>(
        &self,
        root: Rank,
        value: Option<T>,
    ) -> Result<T, Error> {
        let active = Active::enter("`broadcast_from`");
        broadcast::broadcast(Call::new(&active, self, Some(root))?, value)
    }

    /// Moves each item to the rank that `destination` names. `T` is any type with serde's `Serialize`
    /// and `DeserializeOwned`; for plain items there is [`all_to_all_by`](Self::all_to_all_by).
    ///
    /// *Needs the feature `merge`.*
    ///
    /// Items that stay keep their order, and are not encoded. Arrivals follow them, by source rank
    /// and then in source order. `destination` is called once per item, before anything is sent.
    /// A `#[serde(skip)]` field is reset only in the items that move. After an error, every rank has the
    /// items that it had.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let mut atoms: Vec<(f64, Vec<u32>)> = vec![(0.7, vec![4, 7])];
    /// // Rank -1 makes a position outside 0..1 an error.
    /// let owner = |x: &f64| if (0.0..1.0).contains(x) { (x * f64::from(world.size())) as i32 } else { -1 };
    /// world.migrate(&mut atoms, |(x, _bonds)| owner(x))?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[cfg(feature = "merge")]
    #[track_caller]
    fn migrate<T: migrate::HasSerde>(
        &self,
        items: &mut Vec<T>,
        destination: impl FnMut(&T) -> Rank,
    ) -> Result<(), Error> {
        let active = Active::enter("`migrate`");
        migrate::migrate(Call::new(&active, self, None)?, items, destination)
    }

    /// Overwrites every rank's `values` with those of `root`, except for their skipped fields
    /// (`MPI_Bcast`). The slices must be equally long.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// #[derive(Default, Equivalence)]
    /// struct Settings { steps: u32, dt: f64 }
    ///
    /// let (mut table, mut settings) = (vec![0.0; 1000], Settings::default());
    /// world.broadcast_in_place(0, &mut table)?;
    /// world.broadcast_in_place(0, std::slice::from_mut(&mut settings))?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn broadcast_in_place<T: Wire>(&self, root: Rank, values: &mut [T]) -> Result<(), Error> {
        let active = Active::enter("`broadcast_in_place`");
        items::broadcast::broadcast(Call::new(&active, self, Some(root))?, values)
    }

    /// All ranks' `values` in rank order, and how many came from each, on every rank
    /// (`MPI_Allgatherv`). Any lengths will do.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let (points, counts) = world.all_gather(&[[0.0, 0.5, 1.0]])?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn all_gather<T: Whole>(&self, values: &[T]) -> Result<(Vec<T>, Vec<usize>), Error> {
        let active = Active::enter("`all_gather`");
        gather::gather(Call::new(&active, self, None)?, Plain::WHOLE, values)
    }

    /// As [`all_gather`](Self::all_gather), but `None` on all ranks except `root` (`MPI_Gatherv`).
    #[track_caller]
    fn gather_to<T: Whole>(&self, root: Rank, values: &[T]) -> Result<Option<Counted<T>>, Error> {
        let active = Active::enter("`gather_to`");
        let call = Call::new(&active, self, Some(root))?;
        let all = gather::gather(call, Plain::WHOLE, values)?;
        Ok(call.gets_result().then_some(all))
    }

    /// Gives rank `r` the next `counts[r]` of the `values` of `root` (`MPI_Scatterv`). Both are ignored
    /// on the other ranks.
    ///
    /// It is an error unless there is one count per rank and they add up to `values.len()`.
    #[track_caller]
    fn scatter_from<T: Whole>(
        &self,
        root: Rank,
        values: &[T],
        counts: &[usize],
    ) -> Result<Vec<T>, Error> {
        let active = Active::enter("`scatter_from`");
        scatter::scatter(
            Call::new(&active, self, Some(root))?,
            Plain::WHOLE,
            values,
            counts,
        )
    }

    /// Sends rank `r` the next `counts[r]` of `values`. Gives what arrives in rank order, and how many
    /// came from each rank, which are the `counts` of a reply (`MPI_Alltoallv`).
    ///
    /// It is an error unless there is one count per rank and they add up to `values.len()`.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// # let (questions, counts) = ([3_usize], [1]);
    /// let (asked, from_each) = world.all_to_all(&questions, &counts)?;
    /// let answers: Vec<f64> = asked.iter().map(|n| (*n as f64).sqrt()).collect();
    /// let (answered, _) = world.all_to_all(&answers, &from_each)?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn all_to_all<T: Whole>(
        &self,
        values: &[T],
        counts: &[usize],
    ) -> Result<(Vec<T>, Vec<usize>), Error> {
        let active = Active::enter("`all_to_all`");
        all_to_all::all_to_all(
            Call::new(&active, self, None)?,
            Plain::WHOLE,
            values,
            counts,
        )
    }

    /// Sends each value to the rank that `destination` names. Gives what arrives, by source rank and
    /// then in source order, and how many came from each rank. This rank's own are among them.
    ///
    /// `destination` is called once per value, before anything is sent. It is an error on every rank
    /// if it names a rank out of range.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let particles = [(0.1, 7_u64), (0.7, 8)];
    /// // Rank -1 makes a position outside 0..1 an error.
    /// let owner = |x: &f64| if (0.0..1.0).contains(x) { (x * f64::from(world.size())) as i32 } else { -1 };
    /// let (mine, _) = world.all_to_all_by(&particles, |(x, _)| owner(x))?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn all_to_all_by<T: Whole>(
        &self,
        values: &[T],
        destination: impl FnMut(&T) -> Rank,
    ) -> Result<(Vec<T>, Vec<usize>), Error> {
        let active = Active::enter("`all_to_all_by`");
        grouped::all_to_all_by(
            Call::new(&active, self, None)?,
            Plain::WHOLE,
            values,
            destination,
        )
    }

    /// Numbers all ranks' items from 0, in rank order, where this rank has `len` of them. Every rank
    /// gets the same [`Offsets`].
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let (world, particles) = (universe.world(), [0.0; 3]);
    /// let offsets = world.offsets(particles.len())?;
    /// let ids = Vec::from_iter(offsets.range(world.rank()));
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn offsets(&self, len: usize) -> Result<Offsets, Error> {
        let active = Active::enter("`offsets`");
        offsets::offsets(Call::new(&active, self, None)?, len)
    }

    /// Sorts the items of all ranks. The vectors, joined in rank order, become the stable sort of
    /// what they were. Their lengths then differ by at most one, and the longer ones come first.
    ///
    /// `compare` must be a total order, and the same on all ranks. If it is not, no item is lost, but
    /// the job may end with a message. The manual has the [details](crate::manual::sorting).
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let mut stars = vec![(2.5_f64, 7_u64), (0.5, 8)];
    /// world.sort_by(&mut stars, |a, b| a.0.total_cmp(&b.0))?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn sort_by<T: Whole>(
        &self,
        items: &mut Vec<T>,
        compare: impl FnMut(&T, &T) -> Ordering,
    ) -> Result<(), Error> {
        let active = Active::enter("`sort_by`");
        let call = Call::new(&active, self, None)?.with_closure(&compare);
        sort_by::sort_by(call, items, compare)
    }

    /// As [`sort_by`](Self::sort_by), by a key that is computed for each comparison.
    #[track_caller]
    fn sort_by_key<T: Whole, K: Ord>(
        &self,
        items: &mut Vec<T>,
        mut key: impl FnMut(&T) -> K,
    ) -> Result<(), Error> {
        let active = Active::enter("`sort_by_key`");
        let call = Call::new(&active, self, None)?.with_closure(&key);
        sort_by::sort_by(call, items, |a, b| key(a).cmp(&key(b)))
    }

    /// Cuts the keys of all ranks' `items` into one range per rank, of equal weight. It moves nothing.
    ///
    /// No range outweighs the mean by more than the total weight of the heaviest key. If all weights
    /// are 0, each item weighs 1. `key` and `weight` are called once per item. Any rank can end up with no
    /// items, rank 0 too.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let cells = [(0b1011_u64, 40_u64), (0b0010, 3)];
    /// let ranges = world.balance_by_key(&cells, |(code, _)| *code, |(_, work)| *work)?;
    /// let (mine, _) = world.all_to_all_by(&cells, |(code, _)| ranges.owner(code))?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn balance_by_key<T, K: Whole + Ord + Clone>(
        &self,
        items: &[T],
        key: impl Fn(&T) -> K,
        weight: impl Fn(&T) -> u64,
    ) -> Result<KeyRanges<K>, Error> {
        let active = Active::enter("`balance_by_key`");
        let weighed = items.iter().map(|item| (key(item), weight(item)));
        let call = Call::new(&active, self, None)?.with_closure(&key);
        balance::balance(call, weighed)
    }

    /// For each `wanted` key, the lowest rank that has it in `held`, and its first index there. `None`
    /// if no rank has it. These are the links that [`Halo::wanting`](crate::Halo::wanting) takes.
    ///
    /// The keys are spread over the ranks by their hash, so no rank ever holds them all.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let ids = [17_u64, 4, 99];
    /// // A vertex that several ranks have gets one owner.
    /// let owners = world.locate(&ids, &ids)?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn locate<K: Whole + Hash + Eq>(
        &self,
        held: &[K],
        wanted: &[K],
    ) -> Result<Vec<Option<(Rank, usize)>>, Error> {
        let active = Active::enter("`locate`");
        directory::locate(Call::new(&active, self, None)?, held, wanted)
    }

    /// All ranks' `values` one after another, on every rank (`MPI_Allgatherv`). Any lengths will do.
    ///
    /// `T` is any type with rsmpi's `Equivalence`. In all else it is [`all_gather`](Self::all_gather).
    #[track_caller]
    fn all_concat<T: HasEquivalence>(&self, values: &[T]) -> Result<Vec<T>, Error> {
        let active = Active::enter("`all_concat`");
        let call = Call::new(&active, self, None)?;
        Ok(gather::gather(call, require_plain(call)?, values)?.0)
    }

    /// As [`all_concat`](Self::all_concat), but `None` on all ranks except `root` (`MPI_Gatherv`).
    #[track_caller]
    fn concat_to<T: HasEquivalence>(
        &self,
        root: Rank,
        values: &[T],
    ) -> Result<Option<Vec<T>>, Error> {
        let active = Active::enter("`concat_to`");
        let call = Call::new(&active, self, Some(root))?;
        let (all, _) = gather::gather(call, require_plain(call)?, values)?;
        Ok(call.gets_result().then_some(all))
    }

    /// Sends each value to the rank that `destination` names, and returns those sent to this rank,
    /// by source rank and then in source order (`MPI_Alltoallv`).
    ///
    /// `T` is any type with rsmpi's `Equivalence`. `destination` is called once per value, before
    /// anything is sent. It is an error on every rank if it names a rank out
    /// of range.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let positions = [0.1, 0.7, 0.4];
    /// // Rank -1 makes a position outside 0..1 an error.
    /// let owner = |x: &f64| if (0.0..1.0).contains(x) { (x * f64::from(world.size())) as i32 } else { -1 };
    /// let mine = world.redistribute(&positions, owner)?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn redistribute<T: HasEquivalence>(
        &self,
        values: &[T],
        destination: impl FnMut(&T) -> Rank,
    ) -> Result<Vec<T>, Error> {
        let active = Active::enter("`redistribute`");
        let call = Call::new(&active, self, None)?;
        Ok(grouped::all_to_all_by(call, require_plain(call)?, values, destination)?.0)
    }

    /// Saves the `items` of all ranks, in rank order, as one NumPy array (`MPI_File_write_at`). A struct becomes a
    /// record with its fields' names, so Python reads `np.load("atoms.npy")["pos"]`.
    ///
    /// *Needs the feature `npy`.*
    ///
    /// The file is the same for any number of ranks. It replaces an older one whole or not at all, and is on the disk
    /// when this returns. Every rank must pass the same `path`, and see the same folder there. The manual has the
    /// [record of each type](crate::manual::files#what-a-file-holds); an `Option` or an enum with data does not compile.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// #[derive(Equivalence)]
    /// struct Atom { id: u64, pos: [f64; 3] }
    ///
    /// let atoms = [Atom { id: world.rank() as u64, pos: [0.0; 3] }];
    /// world.write_npy("atoms.npy", &atoms)?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[cfg(feature = "npy")]
    #[track_caller]
    fn write_npy<T: Wire>(&self, path: impl AsRef<Path>, items: &[T]) -> Result<(), Error> {
        const { require_storable::<T>() };
        let (path, active) = (path.as_ref(), Active::enter("`write_npy`"));
        npy::calls::write_list(Call::new(&active, self, None)?, path, items)
    }

    /// This rank's share of the NumPy array at `path`, as [`Offsets::even`] cuts it (`MPI_File_read_at`).
    ///
    /// *Needs the feature `npy`.*
    ///
    /// The file may be from any number of ranks, or from NumPy. Fields are matched by name, and nothing is cast. Every
    /// rank gets the same [error](crate::manual::files#errors) if a field is missing, extra or of another type, or if
    /// the file is damaged. If there is no file, its kind is `FileNotFound`.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// # #[derive(Equivalence)]
    /// # struct Atom { id: u64, pos: [f64; 3] }
    /// let atoms: Vec<Atom> = world.read_npy("atoms.npy")?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[cfg(feature = "npy")]
    #[track_caller]
    fn read_npy<T: Whole>(&self, path: impl AsRef<Path>) -> Result<Vec<T>, Error> {
        const { require_storable::<T>() };
        let (path, active) = (path.as_ref(), Active::enter("`read_npy`"));
        npy::calls::read_list(Call::new(&active, self, None)?, path)
    }

    /// Waits until every rank has come to this line (`MPI_Barrier`).
    ///
    /// It is compared and [watched](crate::manual::hangs) as any of our collectives is, so a rank that skips
    /// it causes an error or a table. With rsmpi's `barrier`, the job hangs in silence.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// world.checked_barrier()?;
    /// let start = std::time::Instant::now();
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn checked_barrier(&self) -> Result<(), Error> {
        let active = Active::enter("`checked_barrier`");
        Call::<()>::new(&active, self, None)?.agree(None).map(drop)
    }

    /// This rank's value, if every rank has one. If any has an `Err`, all get an error of kind
    /// `Failed`, with the lowest such rank and its text, so that they can handle it together.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let text = world.all_ok(std::fs::read_to_string("input.txt"))?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn all_ok<T, E: Display>(&self, result: Result<T, E>) -> Result<T, Error> {
        let active = Active::enter("`all_ok`");
        all_ok(Call::new(&active, self, None)?, result)
    }
}

impl<C: Communicator + ?Sized> Collectives for C {}

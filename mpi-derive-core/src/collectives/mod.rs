//! The methods that users call.

mod call;
#[cfg(feature = "merge")]
mod encoding;
pub(crate) mod error;
mod fixed;
pub(crate) mod immediate;
mod items;
#[cfg(feature = "merge")]
mod merge;
mod mismatch;
mod moving;
mod scatter;
#[cfg(feature = "merge")]
mod stream;

use crate::runtime::kernel::require_fixed_size;
use crate::runtime::reducing::Flow;
use crate::{Reduce, Wire};
use call::{method, run};
use error::Error;
use fixed::{reduce_items, reduce_value};
use immediate::Pending;
use items::Column;
use mpi::Rank;
use mpi::datatype::Equivalence;
use mpi::topology::Communicator;
#[cfg(feature = "merge")]
use serde::{Serialize, de::DeserializeOwned};

/// Reductions and data movement, on every rsmpi communicator.
///
/// Every rank of the communicator must call the same methods in the same order. Values combine in
/// rank order, and skipped fields stay as the calling rank had them. The manual says
/// [which to pick](crate::manual::collectives).
///
/// # Errors
///
/// If the ranks disagree on the method, the type, the root, the counts or a slice's length, each
/// gets the same [`Error`], with buffers unchanged and the communicator still usable. The blocking
/// methods on one value check this in debug builds only. A root out of range and an
/// inter-communicator are errors too.
///
/// # Panics
///
/// If MPI is not running, or this thread may not call it. A panic in your code during a collective
/// of several ranks [ends the job](crate::manual::faults).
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
        const { require_fixed_size::<T>() };
        run::<T, _>(self, method!(all_reduce), None, |call| {
            reduce_value(call, Flow::All, value)
        })
    }

    /// Combines one value from each rank. `None` on all ranks but `root` (`MPI_Reduce`).
    #[track_caller]
    fn reduce_to<T: Reduce + Wire + Clone>(
        &self,
        root: Rank,
        value: &T,
    ) -> Result<Option<T>, Error> {
        const { require_fixed_size::<T>() };
        run::<T, _>(self, method!(reduce_to), Some(root), |call| {
            Ok(Flow::To(root).reaches(&call.comm).then_some(reduce_value(
                call,
                Flow::To(root),
                value,
            )?))
        })
    }

    /// Combines the values of the ranks up to and including this one (`MPI_Scan`).
    #[track_caller]
    fn scan<T: Reduce + Wire + Clone>(&self, value: &T) -> Result<T, Error> {
        const { require_fixed_size::<T>() };
        run::<T, _>(self, method!(scan), None, |call| {
            reduce_value(call, Flow::Scan, value)
        })
    }

    /// Combines the values of the ranks before this one. `None` on rank 0 (`MPI_Exscan`).
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let (world, particles) = (universe.world(), [0.0; 3]);
    /// let first_id = world.exclusive_scan(&Sum(particles.len()))?.map_or(0, |sum| sum.0);
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn exclusive_scan<T: Reduce + Wire + Clone>(&self, value: &T) -> Result<Option<T>, Error> {
        const { require_fixed_size::<T>() };
        run::<T, _>(self, method!(exclusive_scan), None, |call| {
            Ok(Flow::ExclusiveScan
                .reaches(&call.comm)
                .then_some(reduce_value(call, Flow::ExclusiveScan, value)?))
        })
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
        const { require_fixed_size::<T>() };
        run::<T, _>(self, method!(immediate_all_reduce), None, |call| {
            Ok(Pending::start(&call, value.clone()))
        })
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
        const { require_fixed_size::<T>() };
        run::<T, _>(self, method!(reduce_scatter), None, |call| {
            scatter::reduce_scatter(call, values, counts)
        })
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
        const { require_fixed_size::<T>() };
        run::<T, _>(self, method!(all_reduce_in_place), None, |call| {
            reduce_items(call, Flow::All, values)
        })
    }

    /// [`scan`](Self::scan), element by element and in place (`MPI_Scan`).
    #[track_caller]
    fn scan_in_place<T: Reduce + Wire>(&self, values: &mut [T]) -> Result<(), Error> {
        const { require_fixed_size::<T>() };
        run::<T, _>(self, method!(scan_in_place), None, |call| {
            reduce_items(call, Flow::Scan, values)
        })
    }

    /// Reduces `values` element by element into those of `root`. Other ranks' stay as they are
    /// (`MPI_Reduce`).
    #[track_caller]
    fn reduce_in_place_to<T: Reduce + Wire>(
        &self,
        root: Rank,
        values: &mut [T],
    ) -> Result<(), Error> {
        const { require_fixed_size::<T>() };
        run::<T, _>(self, method!(reduce_in_place_to), Some(root), |call| {
            reduce_items(call, Flow::To(root), values)
        })
    }

    /// All-reduces one field of each element in place (`MPI_Allreduce`). The elements may be of any type.
    ///
    /// `field` is called twice per element: to read it, and to write the result.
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
        const { require_fixed_size::<T>() };
        run::<T, _>(self, method!(all_reduce_field), None, |call| {
            reduce_items(call, Flow::All, &mut Column { elements, field })
        })
    }

    /// Combines values whose size differs from rank to rank, and gives every rank the result.
    ///
    /// It is an error on every rank if one can't encode or decode a value. The manual has the
    /// [details](crate::manual::collectives#merging).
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
        let merged = run::<T, _>(self, method!(all_merge), None, |call| {
            merge::merge(call, value)
        })?;
        Ok(merged.expect("without a root, every rank gets the result"))
    }

    /// As [`all_merge`](Self::all_merge), but `None` on all ranks except `root`.
    #[cfg(feature = "merge")]
    #[track_caller]
    fn merge_to<T: Reduce + Serialize + DeserializeOwned>(
        &self,
        root: Rank,
        value: T,
    ) -> Result<Option<T>, Error> {
        run::<T, _>(self, method!(merge_to), Some(root), |call| {
            merge::merge(call, value)
        })
    }

    /// All ranks' `values` one after another, on every rank (`MPI_Allgatherv`). Any lengths will do.
    ///
    /// It is an error if there are more than `i32::MAX` in all.
    #[track_caller]
    fn all_concat<T: Equivalence>(&self, values: &[T]) -> Result<Vec<T>, Error> {
        run::<T, _>(self, method!(all_concat), None, |call| {
            moving::concat(call, values)
        })
    }

    /// As [`all_concat`](Self::all_concat), but `None` on all ranks except `root` (`MPI_Gatherv`).
    #[track_caller]
    fn concat_to<T: Equivalence>(&self, root: Rank, values: &[T]) -> Result<Option<Vec<T>>, Error> {
        run::<T, _>(self, method!(concat_to), Some(root), |call| {
            Ok((call.comm.rank == root).then_some(moving::concat(call, values)?))
        })
    }

    /// Sends each value to the rank that `destination` names, and returns those sent to this rank,
    /// by source rank and then in source order (`MPI_Alltoallv`).
    ///
    /// `destination` is called once per value. It is an error on every rank if it names a rank out
    /// of range, or if one would send or receive more than `i32::MAX` values.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let positions = [0.1, 0.7, 0.4];
    /// let mine = world.redistribute(&positions, |x| (x * f64::from(world.size())) as i32)?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn redistribute<T: Equivalence>(
        &self,
        values: &[T],
        destination: impl FnMut(&T) -> Rank,
    ) -> Result<Vec<T>, Error> {
        run::<T, _>(self, method!(redistribute), None, |call| {
            moving::redistribute(call, values, destination)
        })
    }
}

impl<C: Communicator + ?Sized> Collectives for C {}

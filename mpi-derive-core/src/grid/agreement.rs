//! What the check of a grid's call covers: that the ranks pass equal grids, and that the arguments fit them.

use super::blocks::Grid;
use super::settings::Settings;
use crate::check::agreement::Agreed;
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::check::mismatch::{describe, group_ranks};
use crate::items::gather::gather;
use crate::layout::wire::Wire;
use crate::packed::proofs::Plain;
use crate::runtime::comm::Comm;
use crate::runtime::context::Access;

/// Checks the call with its type and its `grids`, and then takes its `steps`, unless a rank has a `problem`.
pub(crate) fn checked<T: Wire, R, const D: usize, const N: usize>(
    call: Call<T>,
    grids: [&Grid<D>; N],
    problem: Option<Problem>,
    steps: impl FnOnce(Agreed<T>) -> Result<R, Error>,
) -> Result<R, Error> {
    let call = call.with_shape(const { T::__SHAPE.digest() });
    comparing(call, &grids.map(|grid| &grid.settings), |call| {
        let agreed = call.agree(problem)?;
        // A grid of another communicator, or grids of different cells, have been the caller's `problem` already. Both
        // are checked again here, as the unsafe code in the `steps` relies on them.
        let fits = |grid: &&Grid<D>| {
            (grid.rank(), grid.size()) == (call.comm.rank, call.comm.len())
                && grid.cells() == grids[0].cells()
        };
        assert!(grids.iter().all(fits));
        call.guard(|| steps(agreed))
    })
}

/// Runs the `steps` of a call, whose checks then also compare the settings of its `grids`.
pub(super) fn comparing<T, R, const D: usize>(
    call: Call<T>,
    grids: &[&Settings<D>],
    steps: impl FnOnce(Call<T>) -> Result<R, Error>,
) -> Result<R, Error> {
    // The digests take the place of the counts, which no call of a grid has.
    let digests = Vec::from_iter(grids.iter().map(|grid| grid.digest() as usize));
    steps(call.with_counts(&digests)).map_err(|error| match error.kind() {
        ErrorKind::CountsMismatch => explain(call.comm, grids).err().unwrap_or(error),
        _ => error,
    })
}

/// Collective. Names the first setting in which the ranks' `grids` differ, with every rank's value.
#[cold]
fn explain<const D: usize>(comm: Comm, grids: &[&Settings<D>]) -> Result<(), Error> {
    let call = Call::among(comm);
    for (grid, which) in grids.iter().zip(["grid", "other grid"]) {
        for (name, own) in grid.in_words() {
            let (all, lens) = gather(call, Plain::WHOLE, own.as_bytes())?;
            let mut rest = &all[..];
            let groups = group_ranks((0..).zip(lens).map(|(rank, len)| {
                let text = String::from_utf8_lossy(rest.split_off(..len).unwrap_or_default());
                (
                    comm.world_rank(rank).unwrap_or(rank),
                    (0, text.into_owned()),
                )
            }));
            if groups.len() > 1 {
                let problem = format!(
                    "the ranks disagree on the {which}'s {name}: {}; every rank must have the same settings",
                    describe(&groups)
                );
                return Err(call.error(ErrorKind::GridMismatch, problem));
            }
        }
    }
    Ok(())
}

/// A number that tells the user's communicators apart. All communicators of size 1 have the same number.
pub(super) fn communicator_id(comm: &Comm) -> u64 {
    Access::take(comm).id()
}

impl<const D: usize> Grid<D> {
    /// The problem with using the grid on `comm`.
    pub(super) fn communicator_problem(&self, comm: &Comm) -> Option<Problem> {
        (self.communicator != communicator_id(comm)).then(|| {
            let text = "passes a grid that was built on another communicator";
            Problem::new(ErrorKind::GridMismatch, text)
        })
    }

    /// The problem with using the grid on `comm`, with a field of `len` items that the user knows by this `name`.
    pub(crate) fn field_problem(&self, comm: &Comm, name: &str, len: usize) -> Option<Problem> {
        self.communicator_problem(comm).or_else(|| {
            (len != self.field_len()).then(|| {
                let text = format!(
                    "passes {name} of {len} items, but its block with the ghosts has the shape {:?}, which is {}",
                    self.shape(),
                    self.field_len()
                );
                Problem::new(ErrorKind::LengthMismatch, text)
            })
        })
    }
}

//! The steps that all ranks take together between reading or writing by themselves.

use super::fault::Fault;
use crate::check::agreement::Agreed;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::runtime::comm::Comm;
use bytemuck::Pod;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// A call on a file, whose check has passed.
pub(super) struct Together<'a, T> {
    agreed: Agreed<'a, T>,
    pub(super) comm: Comm<'a>,
    pub(super) path: &'a Path,
    /// "read" or "write".
    verb: &'static str,
}

impl<'a, T> Together<'a, T> {
    /// Collective: checks that all ranks have the same `path`.
    ///
    /// # Safety
    ///
    /// All ranks must be in one function that has marked the call, and must use the result's collective methods in the
    /// same order (I9). So a rank may only leave early on an error that all ranks get.
    pub(super) unsafe fn new(
        agreed: Agreed<'a, T>,
        path: &'a Path,
        verb: &'static str,
    ) -> Result<Self, Error> {
        let comm = agreed.call.comm;
        let mut together = Self {
            agreed,
            comm,
            path,
            verb,
        };
        let first = together.path_of_first_rank(path);
        let problem = (first != path).then(|| {
            let rank = comm.world_rank(0).unwrap_or(0);
            let text = format!("passes the path {path:?}, but rank {rank} passes {first:?}; all ranks {verb} one file together");
            Problem::new(ErrorKind::PathMismatch, text)
        });
        together.agreed.share(problem)?;
        Ok(together)
    }

    pub(super) fn is_first_rank(&self) -> bool {
        self.comm.rank == 0
    }

    /// Collective: this rank's value, if every rank has one. Otherwise every rank gets the error of the lowest rank
    /// with a fault.
    pub(super) fn all_ok<R>(&mut self, result: Result<R, impl Into<Fault>>) -> Result<R, Error> {
        let (verb, path, result) = (self.verb, self.path, result.map_err(Into::into));
        let problem = |Fault { kind, cause }: &Fault| {
            Problem::new(*kind, format_args!("can't {verb} {path:?}: {cause}"))
        };
        self.agreed.share(result.as_ref().err().map(problem))?;
        Ok(result
            .ok()
            .expect("the check fails on a rank that has a problem"))
    }

    /// Collective: the `values` of the first rank.
    pub(super) fn of_first_rank<V: Pod>(&mut self, values: &[V]) -> Vec<V> {
        let mut values = values.to_vec();
        self.channel().broadcast(0, &mut values);
        values
    }

    /// Collective: the `path` of the first rank.
    pub(super) fn path_of_first_rank(&mut self, path: &Path) -> PathBuf {
        OsString::from_vec(self.of_first_rank(path.as_os_str().as_bytes())).into()
    }

    /// The channel, on which the ranks of a band exchange their pieces.
    pub(super) fn channel(&mut self) -> Comm<'_> {
        // SAFETY: the caller of `new` has promised that the ranks take the same steps.
        unsafe { self.agreed.access.channel() }
    }
}

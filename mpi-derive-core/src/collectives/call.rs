//! One call of a collective, and the check that all ranks make the same one.

use super::error::{Error, ErrorKind};
use super::mismatch;
use crate::runtime::cache::{Digest, fingerprint};
use crate::runtime::comm::Comm;
use crate::runtime::envelope::Envelope;
use mpi::Rank;
use mpi::topology::Communicator;
use std::fmt::Display;
use std::hash::Hasher;

/// A method of [`Collectives`](super::Collectives).
#[derive(Clone, Copy)]
pub(super) struct Method {
    /// In backticks.
    pub(super) name: &'static str,
    pub(super) id: u64,
}

/// A [`Method`], whose id is its line: unique, and the same on all ranks.
macro_rules! method {
    ($name:ident) => {
        $crate::collectives::call::Method {
            name: concat!("`", stringify!($name), "`"),
            id: line!() as u64,
        }
    };
}

pub(super) use method;

/// What the ranks must agree on.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub(super) comm: Comm<'a>,
    pub(super) method: Method,
    pub(super) type_name: &'static str,
    pub(super) fingerprint: u64,
    pub(super) root: Option<Rank>,
    pub(super) counts: &'a [usize],
    pub(super) len: usize,
}

/// Runs `work` as a call of `method` on values of `T`.
#[inline]
#[track_caller]
pub(super) fn run<'a, T, R>(
    communicator: &'a (impl Communicator + ?Sized),
    method: Method,
    root: Option<Rank>,
    work: impl FnOnce(Call<'a>) -> Result<R, Error>,
) -> Result<R, Error> {
    let Some(comm) = Comm::of(communicator, method.name) else {
        let problem = "does not work on an inter-communicator; `merge` its two groups first";
        return Err(Error::new(
            ErrorKind::Unsupported,
            format!("{} {problem}", method.name),
        ));
    };
    let type_name = std::any::type_name::<T>();
    let call = Call {
        comm,
        method,
        type_name,
        fingerprint: fingerprint::<T>(),
        root,
        counts: &[],
        len: 0,
    };
    comm.guard(method.name, || work(call))
}

impl Call<'_> {
    /// One word each for the method, type, root, counts and length.
    #[inline]
    pub(super) fn terms(&self) -> [u64; 5] {
        let counts = digest(self.counts.iter().map(|count| *count as u64));
        [
            self.method.id,
            self.fingerprint,
            self.root.unwrap_or(0) as u64,
            counts,
            self.len as u64,
        ]
    }

    #[inline]
    pub(super) fn digest(&self) -> u64 {
        digest(self.terms())
    }

    /// Checks that all ranks make this call, with a root that exists.
    pub(super) fn agree(&self) -> Result<(), Error> {
        let mut envelope = Envelope::<()>::new(self.digest());
        self.conclude(envelope.exchange(&self.comm).map(|_| ()))
    }

    /// Turns the outcome of exchanging an envelope with this call's digest into that of [`Self::agree`].
    #[inline]
    pub(super) fn conclude<R>(&self, outcome: Option<R>) -> Result<R, Error> {
        let contents = outcome.ok_or_else(|| mismatch::explain(self))?;
        self.check_root().map(|()| contents)
    }

    #[inline]
    pub(super) fn check_root(&self) -> Result<(), Error> {
        match self.root {
            Some(root) if !(0..self.comm.size).contains(&root) => Err(self.error(
                ErrorKind::RankOutOfRange,
                format_args!("root {root} is out of range for {} ranks", self.comm.size),
            )),
            _ => Ok(()),
        }
    }

    #[cold]
    pub(super) fn error(&self, kind: ErrorKind, problem: impl Display) -> Error {
        Error::new(kind, format!("{}: {problem}", self.method.name))
    }
}

#[inline]
fn digest(words: impl IntoIterator<Item = u64>) -> u64 {
    let mut digest = Digest::default();
    words.into_iter().for_each(|word| digest.write_u64(word));
    digest.finish()
}

//! One call of the user's: what the ranks must agree on.

use super::error::{Error, ErrorKind};
use crate::layout::fingerprint::{fingerprint, mix};
use crate::packed::digest::{digest, digest_of_text};
use crate::runtime::active::Active;
use crate::runtime::comm::Comm;
use crate::runtime::stack::with_room_for;
use crate::sys::abort::Name;
use mpi::Rank;
use mpi::topology::Communicator;
use std::fmt::Display;
use std::marker::PhantomData;

/// A call on values of `T`, which the ranks have not yet compared. A `Call` without a type argument is the same
/// call with its type erased, for code that is compiled once for all types.
pub(crate) struct Call<'a, T = SomeType> {
    pub(crate) comm: Comm<'a>,
    pub(crate) type_name: Name,
    /// The name of a named view of the type, if the call has one. The fingerprint then covers the view too.
    pub(super) view_name: Option<Name>,
    fingerprint: u64,
    /// A digest of the type's fields, variants and rules, which tells two builds of it apart.
    shape: u64,
    pub(crate) root: Option<Rank>,
    pub(crate) counts: &'a [usize],
    pub(crate) len: usize,
    pub(super) compares_site: bool,
    /// The fingerprint of the user's closure, or 0. A closure's type is its place in the source, so it is
    /// compared as a part of the site.
    pub(super) closure: u64,
    /// A digest of the functions that take steps of their own after the check, or 0 if none does.
    steps: u64,
    of: PhantomData<fn(T) -> T>,
}

pub(crate) struct SomeType;

/// The digest of a type that an identity carries, and that our operations compare with their own.
#[inline]
pub(crate) fn digest_of_type(fingerprint: u64, shape: u64) -> u64 {
    mix(fingerprint, shape)
}

impl<T> Clone for Call<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Call<'_, T> {}

impl<'a, T> Call<'a, T> {
    /// A collective on the user's `communicator`.
    #[inline(always)]
    pub(crate) fn new(
        active: &'a Active,
        communicator: &'a (impl Communicator + ?Sized),
        root: Option<Rank>,
    ) -> Result<Self, Error> {
        let call = Self {
            root,
            ..Self::among(Comm::of(active, communicator))
        };
        if call.comm.is_inter() {
            let problem =
                "this does not work on an inter-communicator; `merge` its two groups first";
            return Err(call.error(ErrorKind::Unsupported, problem));
        }
        Ok(call)
    }

    /// A call that only involves some of the ranks of `comm`, such as a halo's exchange.
    #[inline(always)]
    pub(crate) fn among(comm: Comm<'a>) -> Self {
        Self {
            comm,
            type_name: std::any::type_name::<T>,
            view_name: None,
            fingerprint: fingerprint::<T>(),
            shape: 0,
            root: None,
            counts: &[],
            len: 0,
            compares_site: comm.active.settings.check_sites,
            closure: 0,
            steps: 0,
            of: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn with_shape(self, shape: u64) -> Self {
        Self { shape, ..self }
    }

    pub(crate) fn with_counts(self, counts: &'a [usize]) -> Self {
        Self { counts, ..self }
    }

    #[inline]
    pub(crate) fn with_len(self, len: usize) -> Self {
        Self { len, ..self }
    }

    /// Adds the named view `V` of the type. `()` stands for no view.
    #[inline]
    pub(crate) fn through<V>(self) -> Self {
        match fingerprint::<V>() {
            view if view == fingerprint::<()>() => self,
            view => Self {
                view_name: Some(std::any::type_name::<V>),
                fingerprint: mix(self.fingerprint, view),
                ..self
            },
        }
    }

    /// Adds a closure that combines values or picks a part of them, and so must be the same on all ranks.
    #[inline]
    pub(crate) fn with_closure<F>(self, _: &F) -> Self {
        self.with_closure_type(fingerprint::<F>())
    }

    /// As [`Self::with_closure`], by the `fingerprint` of its type.
    #[inline]
    pub(crate) fn with_closure_type(self, fingerprint: u64) -> Self {
        Self {
            closure: fingerprint,
            ..self
        }
    }

    /// Marks the call for a function that trusts what the other ranks send with its check, or after it. `Steps`
    /// must be a type that only that function can name. The call's check then fails unless every rank is in that
    /// function (I9).
    #[inline(always)]
    pub(crate) fn with_steps<Steps>(self) -> Self {
        let mark = digest_of_text(std::any::type_name::<Steps>());
        Self {
            steps: self.steps.wrapping_add(mark),
            ..self
        }
    }

    /// The call without its marks, so that the caller of a marked function can't use them again.
    #[inline(always)]
    pub(super) fn without_steps(self) -> Self {
        Self { steps: 0, ..self }
    }

    /// Lets the ranks make the call from different sites.
    pub(crate) fn anywhere(self) -> Self {
        Self {
            compares_site: false,
            ..self
        }
    }

    /// The same call on another type, for one of the method's steps.
    pub(crate) fn on<U>(self) -> Call<'a, U> {
        self.with_fingerprint(fingerprint::<U>())
    }

    #[inline]
    pub(crate) fn erase(self) -> Call<'a> {
        self.with_fingerprint(self.fingerprint)
    }

    #[inline(always)]
    fn with_fingerprint<U>(self, fingerprint: u64) -> Call<'a, U> {
        Call {
            comm: self.comm,
            type_name: self.type_name,
            view_name: self.view_name,
            fingerprint,
            shape: self.shape,
            root: self.root,
            counts: self.counts,
            len: self.len,
            compares_site: self.compares_site,
            closure: self.closure,
            steps: self.steps,
            of: PhantomData,
        }
    }

    /// Runs the call's `work`. If that panics while other ranks wait for this one, the job ends. A call on large
    /// values gets a [stack](with_room_for) of its own.
    #[inline]
    pub(crate) fn guard<R>(&self, work: impl FnOnce() -> R) -> R {
        with_room_for::<T, R>(|| self.comm.guard(work))
    }

    /// Whether this rank is the root, or the call has no root.
    pub(crate) fn gets_result(&self) -> bool {
        self.root.is_none_or(|root| root == self.comm.rank)
    }

    /// The root, if it is not one of the ranks.
    #[inline]
    pub(super) fn invalid_root(&self) -> Option<Rank> {
        self.root.filter(|root| !(0..self.comm.size).contains(root))
    }

    #[inline]
    pub(crate) fn digest_of_type(&self) -> u64 {
        digest_of_type(self.fingerprint, self.shape)
    }

    #[inline]
    pub(super) fn digest_of_counts(&self) -> u64 {
        digest(self.counts.iter().map(|count| *count as u64))
    }

    /// A digest of everything but the site and the closure. It is never 0, which in a header says that ranks
    /// disagree.
    #[inline(always)]
    pub(super) fn digest(&self) -> u64 {
        let (root, counts) = (self.root.unwrap_or(0) as u64, self.digest_of_counts());
        let words = [self.fingerprint, self.shape, root, counts, self.len as u64];
        // Each word is small or is a hash already, so multiplying by unrelated odd factors is enough to keep them
        // apart.
        let mut sum = self.comm.active.method.wrapping_add(self.steps);
        for (word, factor) in words
            .into_iter()
            .zip(const { [mix(0, 1), mix(0, 2), mix(0, 3), mix(0, 4), mix(0, 5)] })
        {
            sum = sum.wrapping_add(word.wrapping_mul(factor | 1));
        }
        sum.max(1)
    }

    #[cold]
    pub(crate) fn error(&self, kind: ErrorKind, problem: impl Display) -> Error {
        Error::at(self.comm.active.site, kind, problem)
    }
}

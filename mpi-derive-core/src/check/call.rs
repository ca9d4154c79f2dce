//! One call of a collective: what the ranks must agree on.

use super::error::{Error, ErrorKind};
use crate::layout::fingerprint::{digest, fingerprint};
use crate::sys::abort::Name;
use crate::sys::active::Active;
use crate::sys::comm::Comm;
use mpi::Rank;
use mpi::topology::Communicator;
use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::Deref;

macro_rules! methods {
    ($($(#[$only:meta])? $variant:ident $name:literal)+) => {
        /// The calls that users make.
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Method {
            $($(#[$only])? $variant,)+
            /// Stands in for a call, on a rank whose job has returned.
            Finished,
        }

        impl Method {
            /// In backticks.
            #[inline]
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $($(#[$only])? Self::$variant => concat!("`", $name, "`"),)+
                    Self::Finished => "the end of `run`",
                }
            }
        }
    };
}

methods! {
    AllConcat "all_concat"
    AllGather "all_gather"
    AllOk "all_ok"
    AllReduce "all_reduce"
    AllReduceDeep "all_reduce_deep"
    AllReduceField "all_reduce_field"
    AllReduceInPlace "all_reduce_in_place"
    AllReduceInPlaceWith "all_reduce_in_place_with"
    AllReduceWith "all_reduce_with"
    AllToAll "all_to_all"
    AllToAllBy "all_to_all_by"
    BalanceByKey "balance_by_key"
    ConcatTo "concat_to"
    ExclusiveScan "exclusive_scan"
    GatherTo "gather_to"
    HaloOffering "Halo::offering"
    HaloOfferingWith "Halo::offering_with"
    HaloWanting "Halo::wanting"
    ImmediateAllReduce "immediate_all_reduce"
    ImmediateAllReduceVec "immediate_all_reduce_vec"
    Locate "locate"
    Redistribute "redistribute"
    ReduceInPlaceTo "reduce_in_place_to"
    ReduceScatter "reduce_scatter"
    ReduceTo "reduce_to"
    Scan "scan"
    ScanInPlace "scan_in_place"
    ScatterFrom "scatter_from"
    SortBy "sort_by"
    SortByKey "sort_by_key"
    #[cfg(feature = "merge")] AllMerge "all_merge"
    #[cfg(feature = "merge")] AllMergeWith "all_merge_with"
    #[cfg(feature = "merge")] BroadcastFrom "broadcast_from"
    #[cfg(feature = "merge")] MergeByKey "merge_by_key"
    #[cfg(feature = "merge")] MergeTo "merge_to"
    #[cfg(feature = "merge")] Migrate "migrate"
}

/// The arguments that must be the same on all ranks.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub(crate) comm: Comm<'a>,
    pub(crate) method: Method,
    pub(crate) type_name: Name,
    pub(crate) fingerprint: u64,
    pub(crate) root: Option<Rank>,
    pub(crate) counts: &'a [usize],
    pub(crate) len: usize,
    /// A digest of the type's fields, which tells two builds of it apart.
    pub(crate) shape: u64,
}

/// The user's entry into a method, which lasts until that returns.
pub(crate) struct Entry {
    active: Active,
    method: Method,
}

/// A call on values of `T`, which the ranks have not yet compared.
pub(crate) struct Call<'a, T> {
    pub(crate) terms: Terms<'a>,
    of: PhantomData<fn(T) -> T>,
}

/// Stands for the type in a call's terms, in code that is compiled once for all types.
pub(crate) struct SomeType;

impl<T> Clone for Call<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Call<'_, T> {}

impl<'a, T> Deref for Call<'a, T> {
    type Target = Terms<'a>;

    fn deref(&self) -> &Terms<'a> {
        &self.terms
    }
}

impl Entry {
    /// Panics if this thread may not call MPI.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn new(method: Method) -> Self {
        Self {
            active: Active::enter(method.name()),
            method,
        }
    }

    #[inline(always)]
    pub(crate) fn call<'a, T>(
        &'a self,
        communicator: &'a (impl Communicator + ?Sized),
        root: Option<Rank>,
    ) -> Result<Call<'a, T>, Error> {
        let terms = Terms {
            comm: Comm::of(&self.active, communicator),
            method: self.method,
            type_name: std::any::type_name::<T>,
            fingerprint: fingerprint::<T>(),
            root,
            counts: &[],
            len: 0,
            shape: 0,
        };
        if terms.comm.is_inter() {
            return Err(self.on_an_inter_communicator());
        }
        Ok(Call {
            terms,
            of: PhantomData,
        })
    }

    #[cold]
    fn on_an_inter_communicator(&self) -> Error {
        let problem = "does not work on an inter-communicator; `merge` its two groups first";
        Error::new(
            ErrorKind::Unsupported,
            format!("{} {problem}", self.method.name()),
        )
    }
}

impl<'a, T> Call<'a, T> {
    /// A step of the same method, on another type.
    pub(crate) fn on<U>(self) -> Call<'a, U> {
        Call {
            terms: Terms {
                fingerprint: fingerprint::<U>(),
                ..self.terms
            },
            of: PhantomData,
        }
    }

    /// Adds the type's shape to what the ranks must agree on.
    #[inline]
    pub(crate) fn with_shape(mut self, shape: u64) -> Self {
        self.terms.shape = shape;
        self
    }

    /// Adds counts to what the ranks must agree on.
    pub(crate) fn with_counts(mut self, counts: &'a [usize]) -> Self {
        self.terms.counts = counts;
        self
    }

    /// Adds a length to what the ranks must agree on.
    #[inline]
    pub(crate) fn with_len(mut self, len: usize) -> Self {
        self.terms.len = len;
        self
    }

    #[inline]
    pub(crate) fn erase(self) -> Call<'a, SomeType> {
        Call {
            terms: self.terms,
            of: PhantomData,
        }
    }
}

impl Terms<'_> {
    /// Runs the call. If it panics while other ranks wait for this one, the job ends.
    #[inline]
    pub(crate) fn guard<R>(&self, work: impl FnOnce() -> R) -> R {
        self.comm.guard(work)
    }

    /// Whether this rank is the root, or there is none.
    pub(crate) fn gets_result(&self) -> bool {
        self.root.is_none_or(|root| root == self.comm.rank)
    }

    /// Whether the root is one of the ranks, or there is none.
    #[inline]
    pub(super) fn has_root(&self) -> bool {
        self.root
            .is_none_or(|root| (0..self.comm.size).contains(&root))
    }

    /// One word each for the method, type, root, counts, length and shape.
    #[inline(always)]
    pub(super) fn words(&self) -> [u64; 6] {
        [
            self.method as u64,
            self.fingerprint,
            self.root.unwrap_or(0) as u64,
            if self.counts.is_empty() {
                0
            } else {
                digest(self.counts.iter().map(|count| *count as u64))
            },
            self.len as u64,
            self.shape,
        ]
    }

    /// Never 0, which says that ranks disagree.
    #[inline(always)]
    pub(crate) fn digest(&self) -> u64 {
        // The words are hashed side by side, which is quicker than in a chain.
        let mut sum = 0_u64;
        for (place, word) in self.words().into_iter().enumerate() {
            sum = sum.wrapping_add(digest([word ^ (place as u64) << 56]));
        }
        sum.max(1)
    }

    #[cold]
    pub(crate) fn error(&self, kind: ErrorKind, problem: impl Display) -> Error {
        Error::new(kind, format!("{}: {problem}", self.method.name()))
    }
}

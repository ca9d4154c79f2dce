//! The error of a collective.

use crate::sys::site::Site;
use crate::sys::state::world_rank;
use std::fmt::{self, Debug, Display, Formatter};

/// Why a collective did nothing. Every rank gets an equal error, buffers are unchanged, and the
/// communicator is still usable. An error of a halo's exchange, of a route, or of a value sent to one
/// rank only reaches the ranks that it concerns.
///
/// *Needs the feature `collectives`.*
///
/// Its text starts with the call and its line, and names ranks as the world numbers them.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, String)>);

/// The kinds of [`Error`].
///
/// *Needs the feature `collectives`.*
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The ranks called different methods.
    MethodMismatch,
    /// The ranks passed different types, or different closures from one line.
    TypeMismatch,
    /// The ranks named different roots.
    RootMismatch,
    /// The ranks passed different counts.
    CountsMismatch,
    /// The ranks' slices or arrays have different lengths, or a slice does not fit its halo, route or grid.
    LengthMismatch,
    /// A root or a destination is not a rank of the communicator.
    RankOutOfRange,
    /// The counts are not one per rank, or they or a route's lengths don't add up to the slice's length.
    InvalidCounts,
    /// A rank would have or send more items than a slice can hold, or a grid is too large.
    TooManyItems,
    /// A value could not be serialized or deserialized.
    Encoding,
    /// The method does not work on this communicator or type.
    Unsupported,
    /// A rank passed an `Err` to `all_ok`.
    Failed,
    /// The root of a broadcast passed `None`.
    MissingValue,
    /// A halo's link names an item that its owner does not have, or a ghost's place is out of range.
    IndexOutOfRange,
    /// MPI has no communicator left for our messages.
    TooManyCommunicators,
    /// Under [`run`](crate::run), another rank's job has returned, so it will never make this call.
    RankFinished,
    /// The ranks made the call from different places in the source. The manual has the
    /// [fix](crate::manual::faults#calls-from-different-lines).
    SiteMismatch,
    /// No rank owns an id that [`Halo::from_ids`](crate::Halo::from_ids) needs.
    UnknownId,
    /// An id is owned twice in [`Halo::from_ids`](crate::Halo::from_ids), by one rank or by two.
    DuplicateId,
    /// In `merge_by_key`, two ranks named different owners for one key.
    OwnerMismatch,
    /// In [`Halo::wanting_at`](crate::Halo::wanting_at), two ghosts have one place, or a link names a ghost.
    InvalidGhost,
    /// The ranks' grids differ, the two grids of a copy have different cells, or a grid is of another communicator.
    GridMismatch,
    /// A grid's `ranks` don't fit the communicator.
    InvalidGrid,
    /// The file that is to be read does not exist, as the communicator's first rank sees it.
    FileNotFound,
    /// The system failed to read or write a file, as on a full disk, or the ranks don't see the same file.
    Io,
    /// A file is no `.npy` file, is damaged or past a limit, or holds a value that its field's type can't have.
    InvalidFile,
    /// A file's fields or shape are not those of the type or the grid.
    FileMismatch,
    /// The ranks passed different paths.
    PathMismatch,
}

/// Something wrong that only this rank knows of, until it tells others.
///
/// Boxed to keep `Option<Problem>` one word wide, since every call carries one.
pub(crate) struct Problem(Box<(ErrorKind, String)>);

/// The kinds that a problem may have. In a message, a kind is its index in this list.
const PROBLEMS: [ErrorKind; 20] = [
    ErrorKind::RankOutOfRange,
    ErrorKind::InvalidCounts,
    ErrorKind::TooManyItems,
    ErrorKind::Encoding,
    ErrorKind::Failed,
    ErrorKind::MissingValue,
    ErrorKind::IndexOutOfRange,
    ErrorKind::LengthMismatch,
    ErrorKind::TooManyCommunicators,
    ErrorKind::UnknownId,
    ErrorKind::DuplicateId,
    ErrorKind::OwnerMismatch,
    ErrorKind::InvalidGhost,
    ErrorKind::GridMismatch,
    ErrorKind::Unsupported,
    ErrorKind::FileNotFound,
    ErrorKind::Io,
    ErrorKind::InvalidFile,
    ErrorKind::FileMismatch,
    ErrorKind::PathMismatch,
];

impl Problem {
    /// A problem of this rank. The `text` is the rest of a sentence that starts with "rank N".
    #[cold]
    pub(crate) fn new(kind: ErrorKind, text: impl Display) -> Self {
        Self::of_any_rank(kind, format_args!("rank {} {text}", world_rank()))
    }

    /// A problem whose `text` itself names the ranks at fault.
    #[cold]
    pub(crate) fn of_any_rank(kind: ErrorKind, text: impl Display) -> Self {
        assert!(PROBLEMS.contains(&kind));
        Self(Box::new((kind, text.to_string())))
    }

    /// The problem as this rank's error, in its call at `site`.
    pub(crate) fn at(&self, site: Site) -> Error {
        let (kind, text) = &*self.0;
        Error::at(site, *kind, text)
    }

    /// The same error as bytes, from which another rank makes it with [`Error::from_bytes`].
    pub(crate) fn to_bytes(&self, site: Site) -> Vec<u8> {
        let place = PROBLEMS.iter().position(|kind| *kind == self.0.0);
        [&[place.unwrap_or(0) as u8], self.at(site).0.1.as_bytes()].concat()
    }
}

impl Error {
    /// Every error starts with its `place`: one site, or the sites of ranks that differ.
    #[cold]
    pub(crate) fn at(place: impl Display, kind: ErrorKind, problem: impl Display) -> Self {
        Self(Box::new((kind, format!("{place}: {problem}"))))
    }

    #[cold]
    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        let (place, text) = bytes.split_first().unwrap_or((&0, &[]));
        let kind = PROBLEMS[usize::from(*place) % PROBLEMS.len()];
        Self(Box::new((kind, String::from_utf8_lossy(text).into_owned())))
    }

    /// What went wrong, for programs. `Display` gives the ranks and values.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

/// Readable, because this is what `?` in `main` prints.
impl Debug for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

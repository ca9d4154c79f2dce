//! The error of a collective.

use std::fmt::{self, Debug, Display, Formatter};

/// Why a collective did nothing. Every rank gets an equal error, buffers are unchanged, and the
/// communicator is still usable. An error of a halo's exchange, or of a value sent to one rank, only
/// reaches the ranks that it concerns.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, String)>);

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The ranks called different methods.
    MethodMismatch,
    /// The ranks passed different types.
    TypeMismatch,
    /// The ranks named different roots.
    RootMismatch,
    /// The ranks passed different counts.
    CountsMismatch,
    /// The ranks' slices or arrays have different lengths, or a slice does not fit its halo.
    LengthMismatch,
    /// A root or a destination is not a rank of the communicator.
    RankOutOfRange,
    /// The counts are not one per rank, or don't add up to the slice's length.
    InvalidCounts,
    /// A rank would have more items than a slice can hold.
    TooManyItems,
    /// A value could not be serialized or deserialized.
    Encoding,
    /// The method does not work on this communicator or type.
    Unsupported,
    /// A rank passed an `Err` to `all_ok`.
    Failed,
    /// The root of a broadcast passed `None`.
    MissingValue,
    /// A halo's link names an item that its owner does not have.
    IndexOutOfRange,
    /// MPI has no communicator left for our messages.
    TooManyCommunicators,
    /// Under [`run`](crate::run), another rank's job has returned, so it will never make this call.
    RankFinished,
    /// The ranks made the call from different places in the source. The manual has the
    /// [fix](crate::manual::faults#calls-from-different-lines).
    SiteMismatch,
}

/// The end of every `SiteMismatch`.
pub(crate) const ONE_SITE: &str = "if they are different calls, put them in the same \
    order on every rank; if they are one call in both arms of an `if`, make the call once, or in a \
    function that both arms call";

/// Something wrong that only this rank knows of, until the check shares it.
///
/// The text is the rest of a sentence that starts with "rank N". Boxed to keep `Option<Problem>` one
/// word wide, since every call carries one.
pub(crate) struct Problem(pub(crate) Box<(ErrorKind, String)>);

impl Problem {
    /// The kinds that a problem may have. One travels as its place here.
    pub(crate) const KINDS: [ErrorKind; 8] = [
        ErrorKind::RankOutOfRange,
        ErrorKind::InvalidCounts,
        ErrorKind::TooManyItems,
        ErrorKind::Encoding,
        ErrorKind::Failed,
        ErrorKind::MissingValue,
        ErrorKind::IndexOutOfRange,
        ErrorKind::LengthMismatch,
    ];

    #[cold]
    pub(crate) fn new(kind: ErrorKind, text: impl Display) -> Self {
        assert!(Self::KINDS.contains(&kind));
        Self(Box::new((kind, text.to_string())))
    }
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new((kind, message)))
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

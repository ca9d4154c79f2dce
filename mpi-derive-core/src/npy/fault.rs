//! Why a rank can't read or write a file.

use crate::check::error::ErrorKind;
use std::fmt::Display;
use std::io;

/// The most characters of a file's own text that an error repeats.
const LONGEST_QUOTE: usize = 200;

pub(super) struct Fault {
    pub(super) kind: ErrorKind,
    /// What follows "can't read this path:" in the error.
    pub(super) cause: String,
}

impl Fault {
    #[cold]
    pub(super) fn new(kind: ErrorKind, cause: impl Display) -> Self {
        let cause = cause.to_string();
        Self { kind, cause }
    }

    pub(super) fn invalid(cause: impl Display) -> Self {
        Self::new(ErrorKind::InvalidFile, cause)
    }

    pub(super) fn mismatch(cause: impl Display) -> Self {
        Self::new(ErrorKind::FileMismatch, cause)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Io, error)
    }
}

/// A value in a file that its field's type can't have.
pub(super) struct Invalid {
    /// The number of the item, among those that were converted together.
    pub(super) index: usize,
    path: String,
    value: i128,
    expected: &'static str,
}

impl Invalid {
    pub(super) fn new(index: usize, value: i128, expected: &'static str) -> Self {
        let path = String::new();
        Self {
            index,
            path,
            value,
            expected,
        }
    }

    pub(super) fn of_field(self, path: &str) -> Self {
        let path = path.to_owned();
        Self { path, ..self }
    }

    pub(super) fn with_index(self, index: usize) -> Self {
        Self { index, ..self }
    }

    /// The fault, given the item's `coordinates` in the file's array.
    pub(super) fn at(self, coordinates: &[usize]) -> Fault {
        let Self {
            path,
            value,
            expected,
            ..
        } = self;
        let field = match &*path {
            "" => String::new(),
            _ => format!("the field `{path}` of "),
        };
        Fault::invalid(format_args!(
            "{field}its item {coordinates:?} is {value}, but must be {expected}"
        ))
    }
}

/// Text that may come from a file, as one short line in which no character controls the terminal.
pub(super) fn printable(text: &str) -> String {
    let mut line = String::new();
    for (index, letter) in text.chars().enumerate() {
        match letter {
            _ if index == LONGEST_QUOTE => return line + "...",
            '\'' | '"' => line.push(letter),
            _ => line.extend(letter.escape_debug()),
        }
    }
    line
}

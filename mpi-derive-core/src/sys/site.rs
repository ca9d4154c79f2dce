//! Where in the user's source a call is.

use std::fmt::{self, Display, Formatter};
use std::panic::Location;

/// A call of the user's: its name, and its place in the source.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    /// The name of the call, in backticks if it is a method.
    pub(crate) what: &'static str,
    pub(crate) location: &'static Location<'static>,
}

impl Display for Site {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} at {}:{}",
            self.what,
            self.location.file(),
            self.location.line()
        )
    }
}

//! The error of encoding or decoding, which keeps serde's own text.

use std::fmt::{self, Display, Formatter};

/// Boxed, so that a result fits in registers.
#[derive(Debug)]
pub(crate) struct Fault(Box<Cause>);

#[derive(Debug)]
enum Cause {
    Here(String),
    /// The sender had no value, and knows why.
    AtSender,
}

impl Fault {
    #[cold]
    pub(crate) fn new(text: impl Display) -> Self {
        Self(Box::new(Cause::Here(text.to_string())))
    }

    pub(super) fn at_sender() -> Self {
        Self(Box::new(Cause::AtSender))
    }

    /// The end of a sentence that starts with this rank, unless the fault is the sender's.
    pub(crate) fn explain(&self, action: &str, type_name: &str) -> Option<String> {
        matches!(*self.0, Cause::Here(_))
            .then(|| format!("could not {action} a `{type_name}`: {self}"))
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match &*self.0 {
            Cause::Here(text) => text,
            Cause::AtSender => "the sender had no value",
        })
    }
}

impl std::error::Error for Fault {}

impl serde::ser::Error for Fault {
    fn custom<T: Display>(text: T) -> Self {
        Self::new(text)
    }
}

impl serde::de::Error for Fault {
    fn custom<T: Display>(text: T) -> Self {
        Self::new(text)
    }
}

//! The error of encoding or decoding, which keeps serde's own text.

use serde::de::value::Error as Standard;
use std::fmt::{self, Display, Formatter};

const ALIAS: &str =
    "if that is renamed for writing only, add the written name as a `#[serde(alias)]`";

/// Boxed, so that a result fits in registers.
#[derive(Debug)]
pub(crate) struct Fault(Box<Cause>);

#[derive(Debug)]
enum Cause {
    Here(String),
    /// The sender had no value. It reports the cause itself.
    AtSender,
}

impl Fault {
    #[cold]
    pub(crate) fn new(text: impl Display) -> Self {
        Self(Box::new(Cause::Here(text.to_string())))
    }

    fn asking_for_alias(text: impl Display) -> Self {
        Self::new(format_args!("{text}; {ALIAS}"))
    }

    /// A struct has ignored these fields, while it reads one that was not sent.
    #[cold]
    pub(super) fn ignored_fields(names: &[&str]) -> Self {
        let names = names.join("`, `");
        Self::new(format_args!(
            "a struct ignores `{names}`, which it writes, and reads a field that it does not write; \
             {ALIAS}, and otherwise give `#[serde(skip)]` to the field that is only written or only read"
        ))
    }

    /// An enum has taken this variant for its `#[serde(other)]`.
    #[cold]
    pub(super) fn ignored_variant(name: &str) -> Self {
        Self::asking_for_alias(format_args!(
            "an enum ignores the variant `{name}`, which it writes"
        ))
    }

    pub(super) fn at_sender() -> Self {
        Self(Box::new(Cause::AtSender))
    }

    /// The rest of an error's sentence that starts with "rank N". `None` if the fault is the sender's.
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

    fn unknown_variant(name: &str, listed: &'static [&'static str]) -> Self {
        Self::asking_for_alias(Standard::unknown_variant(name, listed))
    }

    fn unknown_field(name: &str, listed: &'static [&'static str]) -> Self {
        Self::asking_for_alias(Standard::unknown_field(name, listed))
    }

    fn missing_field(name: &'static str) -> Self {
        Self::asking_for_alias(Standard::missing_field(name))
    }
}

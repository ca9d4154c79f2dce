//! Refuses `first` and `last` on an `Option`, where they could mean two things.
//!
//! Every other rule passes over `None`, so a reader expects the first `Some`. But `first` and `last` take a rank's
//! value whole. As in [`layout::probe`](crate::layout::probe), an inherent item shadows a trait's.

use crate::layout::probe::Probe;

/// The check of a type that is no `Option`.
pub trait NotOptional {
    /// Always compiles.
    fn refuse_option<Field>() {}
}

impl<T> NotOptional for Probe<T> {}

impl<T> Probe<Option<T>> {
    /// Fails to compile.
    pub fn refuse_option<Field: OneMeaning>() {}
}

impl<T, const N: usize> Probe<[Option<T>; N]> {
    /// Fails to compile.
    pub fn refuse_option<Field: OneMeaning>() {}
}

/// No type has this trait.
#[diagnostic::on_unimplemented(
    message = "`first` and `last` could mean two things on `{Self}`",
    label = "does `None` count as a value?",
    note = "to pass over the ranks that have `None`, make it an `Option<First<T>>` or `Option<Last<T>>`, with the rule `nested`",
    note = "to take one rank's value even if that is `None`, make it a `First<Option<T>>` or `Last<Option<T>>`, with the rule `nested`"
)]
pub trait OneMeaning {}

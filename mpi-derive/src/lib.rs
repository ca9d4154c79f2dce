//! The macros of `mpi-derive-core`, which re-exports and documents them.
//!
//! Each derive parses its input into a model (`ast`, `attr`), checks it (`valid`) and emits a
//! line for each field (`equivalence`, `reduce`, `identity`). `resolve` finds the library's rule for a field,
//! and `confirm` has the compiler check the list of fields. The attribute for tests is `on_ranks`.

#![forbid(unsafe_code)]

mod advice;
mod ast;
mod attr;
mod confirm;
mod cycles;
mod emit;
mod equivalence;
mod errors;
mod generics;
mod identity;
mod lints;
mod on_ranks;
mod reduce;
mod resolve;
mod rule;
mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod valid;
mod view;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Derives an MPI datatype from the offsets of a type's fields.
#[proc_macro_derive(Equivalence, attributes(mpi))]
pub fn derive_equivalence(input: TokenStream) -> TokenStream {
    equivalence::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Derives an elementwise reduction from the rules on a type's fields.
#[proc_macro_derive(Reduce, attributes(reduce, mpi))]
pub fn derive_reduce(input: TokenStream) -> TokenStream {
    reduce::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Runs a test on real ranks: `#[mpi_derive_core::test(ranks = [1, 2, 5], timeout = 60)]`.
#[proc_macro_attribute]
pub fn test(arguments: TokenStream, item: TokenStream) -> TokenStream {
    on_ranks::expand(arguments.into(), item.into()).into()
}

//! The macros of `mpi-derive-core`, which re-exports them.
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
mod enums;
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

/// Derives an MPI datatype from the offsets of a type's fields, so that its values can travel between ranks.
///
/// It implements rsmpi's `Equivalence`, and this crate's `Wire` and `Whole`. The datatype is made at its first use,
/// leaves the padding out, and has the type's size as its extent.
///
/// ```no_run
/// use mpi_derive_core::prelude::*;
///
/// #[derive(Debug, Equivalence)]
/// struct Particle { position: [f64; 3], id: u32 }
///
/// let universe = mpi::initialize().unwrap();
/// let world = universe.world();
/// if world.rank() == 0 {
///     world.process_at_rank(1).send(&Particle { position: [0.5; 3], id: 7 });
/// } else if world.rank() == 1 {
///     let (particle, _) = world.process_at_rank(0).receive::<Particle>();
///     println!("{particle:?}");
/// }
/// ```
///
/// | attribute | does |
/// |---|---|
/// | `#[mpi(skip)]` on a field | keeps the field on its rank. The type is then only `Wire`, and goes to rsmpi through `view` |
/// | `#[mpi(pod)]` on a field | sends another crate's `bytemuck::Pod` type as its bytes |
/// | `#[mpi(view(Name(field, ...)))]` on a struct | names some fields, to send only those |
///
/// The manual has all the [field types and attributes](../mpi_derive_core/manual/datatypes/index.html).
#[proc_macro_derive(Equivalence, attributes(mpi))]
pub fn derive_equivalence(input: TokenStream) -> TokenStream {
    equivalence::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Derives how two values combine, from a rule on each field, so that the values of all ranks can be reduced to one.
///
/// It implements `Reduce`, and `Identity` if each rule has a value that changes nothing.
///
/// ```
/// use mpi_derive_core::prelude::*;
///
/// #[derive(Clone, Debug, PartialEq, Equivalence, Reduce)]
/// struct Step {
///     #[reduce(sum)] momentum: [f64; 2],
///     #[reduce(min)] dt: f64,
/// }
///
/// // `world.all_reduce(&step)` does this with the value of each other rank.
/// let mut step = Step { momentum: [1.0, 0.0], dt: 0.5 };
/// step.combine(&Step { momentum: [2.0, 1.0], dt: 0.25 });
/// assert_eq!(step, Step { momentum: [3.0, 1.0], dt: 0.25 });
/// ```
///
/// | rule | gives |
/// |---|---|
/// | `sum`, `prod`, `min`, `max`, `and`, `or`, `xor` | that operation, element by element in arrays and other containers |
/// | `first`, `last` | the value of the lowest or the highest rank |
/// | `concat`, `union` | the collections joined |
/// | `with = path` | the result of your function |
/// | `nested`, or no rule | the result of the field's own `Reduce` |
/// | `skip` | each rank's own value |
///
/// A rule on the struct is the default for its fields. The manual has the [details](../mpi_derive_core/manual/reduce/index.html).
#[proc_macro_derive(Reduce, attributes(reduce, mpi))]
pub fn derive_reduce(input: TokenStream) -> TokenStream {
    reduce::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Runs a test on real ranks: `#[mpi_derive_core::test(ranks = [1, 2, 5], timeout = 60)]`.
///
/// *Needs the feature `collectives`.*
///
/// It works in unit tests and integration tests. **In a doc test the function is never run**, as with `#[test]`.
/// The manual has [a test against a serial result](../mpi_derive_core/manual/testing/index.html).
#[proc_macro_attribute]
pub fn test(arguments: TokenStream, item: TokenStream) -> TokenStream {
    on_ranks::expand(arguments.into(), item.into()).into()
}

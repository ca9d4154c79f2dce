//! How two values combine. Nothing here calls MPI.
//!
//! Take one struct from its attributes to its loop.
//!
//! ```text
//! #[derive(Equivalence, Reduce)]
//! struct Step { #[reduce(sum)] energy: f64, #[reduce(skip)] rank: i32, #[reduce(min)] dt: [f32; 2] }
//! ```
//!
//! 1. **A word is a row** of `table.rs`. From it come the marker `by::Sum`, the public trait `rule::Sum`,
//!    and that trait's impls for numbers (`numbers.rs`) and for what holds them (`containers.rs`).
//! 2. **Each impl names a [`Rule`](by::Rule)**, which has constant [`Facts`](facts::Facts), `combine`, and a walk
//!    over its parts. `energy` gets a *leaf*, which takes its value whole and here is `a + b`. `dt` gets
//!    `Each` of a leaf. A hand-written impl, a `with` function and a closure are leaves too (`whole.rs`).
//! 3. **The derive writes a line for each field**, as the manual's page on expansions shows. In `combine` it is
//!    `<by::Sum as ForField<f64>>::combine(&mut self.energy, &later.energy)`. The same lines make the facts
//!    and the walk of `Step`'s own rule (`derived.rs`). A merge needs no more than that.
//! 4. **A message holds no `Step` to borrow.** It has the 16 bytes of `energy` and `dt`, at any address. So
//!    `packing.rs` walks two values together, each in memory or packed, and copies each leaf, or runs its
//!    rule on aligned copies. Inlined, nothing is left of that but the loads, the arithmetic and the stores.
//! 5. **A loop goes around that** (`loops.rs`), once the compiler has checked that every leaf is plain data. Had
//!    all the fields been sums of `f64`, it would be one loop over the numbers instead (`flat.rs`).
//! 6. **`operation` hands that loop to MPI.** Our own collectives reach it through `packed/`, which erases the
//!    type.
//!
//! `packed/deep.rs` takes the same walk through `Vec`s, for `all_reduce_deep`.

#[macro_use]
mod table;

pub(crate) mod by;
mod collections;
pub(crate) mod containers;
pub(crate) mod derived;
pub(crate) mod facts;
pub(crate) mod fallback;
mod flat;
pub mod laws;
pub(crate) mod loops;
pub(crate) mod nested;
mod numbers;
pub(crate) mod optional;
mod other_crates;
pub(crate) mod packing;
pub mod rule;
#[cfg(test)]
mod tests;
pub(crate) mod whole;

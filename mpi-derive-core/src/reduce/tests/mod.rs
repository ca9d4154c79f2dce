//! Tests that need no MPI.

mod facts;
mod loops;
mod owned;
mod sequences;

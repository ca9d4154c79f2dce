//! Tests that need no MPI.

mod copying;
mod digests;
mod loops;
mod sequences;

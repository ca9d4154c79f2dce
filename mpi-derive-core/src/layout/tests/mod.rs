//! Tests that need no MPI.

mod copying;
mod digests;
mod shapes;

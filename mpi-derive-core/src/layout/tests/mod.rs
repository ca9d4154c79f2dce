//! Tests that need no MPI.

mod digests;
mod shapes;

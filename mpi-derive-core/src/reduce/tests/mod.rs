//! Tests that need no MPI.

mod facts;
mod owned;

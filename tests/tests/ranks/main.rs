//! Tests on real ranks. Each launches its own jobs, and compares with a serial result.

mod any_operation;
mod any_type;
mod common;
mod counts;
mod datatypes;
mod disagreements;
mod drop_in;
mod elements;
mod environment;
mod failures;
mod halo;
mod immediate;
mod large;
mod leaks;
mod limits;
mod merge;
mod moving;
mod operation;
mod owned;
mod panics;
mod reductions;
mod serde_attributes;
mod shared_memory;

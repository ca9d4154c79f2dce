//! Tests on real ranks. Each launches its own jobs, and compares with a serial result.

mod common;
mod datatypes;
mod disagreements;
mod drop_in;
mod elements;
mod environment;
mod immediate;
mod large;
mod leaks;
mod merge;
mod moving;
mod operation;
mod panics;
mod reductions;

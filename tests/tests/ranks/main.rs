//! Tests on real ranks, in the folders of the library's source. Each launches its own jobs, and compares
//! with a serial result.

mod common;
mod deadlock;
mod run;

mod runtime {
    pub mod environment;
    pub mod intercepted;
    pub mod launchers;
    pub mod lifetimes;
    pub mod other_systems;
    pub mod panics;
    pub mod process;
    pub mod waiting;
}

mod interop {
    pub mod datatypes;
    pub mod drop_in;
    pub mod operation;
}

mod check {
    pub mod barrier;
    pub mod disagreements;
    pub mod sites;
}

mod reductions {
    pub mod blocking;
    pub mod closures;
    pub mod deep;
    pub mod elements;
    pub mod field_types;
    pub mod immediate;
    pub mod shared_memory;
}

mod items {
    pub mod broadcast;
    pub mod counts;
    pub mod foreign;
    pub mod offsets;
}

mod halo {
    pub mod exchanges;
    pub mod meshes;
    pub mod neighbours;
    pub mod routes;
}

mod ids {
    pub mod halo;
    pub mod locate;
}

mod values {
    pub mod broadcast;
    pub mod encoding;
    pub mod merge;
    pub mod migrate;
    pub mod send_value;
}

mod sort {
    pub mod sorting;
}

/// On four hosts, which `scripts/test --hosts` makes.
mod hosts {
    pub mod failures;
    pub mod healthy;
}

/// What must hold of every call.
mod all_calls {
    pub mod large;
    pub mod leaks;
    pub mod mixed;
}

use mpi_derive_core::prelude::*;

#[derive(Clone, Reduce)]
struct Folder {
    archives: Vec<Archive>,
}

#[derive(Clone, Reduce)]
struct Archive {
    folders: Vec<Folder>,
}

fn main() {}

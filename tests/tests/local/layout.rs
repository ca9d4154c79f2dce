//! `layout`, without MPI.

use mpi_derive_core::prelude::*;

#[test]
fn extent_and_payload() {
    #[derive(Equivalence)]
    #[repr(align(64))]
    struct Aligned(u8, #[mpi(skip)] String);

    #[derive(Equivalence)]
    #[mpi(bytes)]
    struct Bytes(f64, u8);

    let sizes = |layout: Layout| (layout.extent(), layout.payload());
    assert_eq!(sizes(layout::<[(u8, f64); 3]>()), (48, 27));
    assert_eq!(sizes(layout::<[Aligned; 2]>()), (128, 2));
    assert_eq!(sizes(layout::<Bytes>()), (16, 16));
    assert_eq!(sizes(layout::<ExactSum>()), (552, 552));
    assert_eq!(sizes(layout::<()>()), (0, 0));
}

#[test]
fn drawing_of_a_nested_struct() {
    #[derive(Equivalence)]
    #[repr(C)]
    struct Particle {
        alive: bool,
        pos: [f64; 3],
        cell: Cell,
        #[mpi(skip)]
        scratch: [u64; 3],
    }

    #[derive(Equivalence)]
    #[repr(C)]
    struct Cell {
        level: u8,
        index: u32,
    }

    let expected = "\
Particle: extent 64, payload 30
offset  bytes
     0      1  #                                 alive: bool
     1      7  ....                              (padding)
     8     24      ############                  pos: [f64; 3]
    32      1                  #                 cell.level: u8
    33      3                  ..                (padding)
    36      4                    ##              cell.index: u32
    40     24                      xxxxxxxxxxxx  scratch: [u64; 3] (skipped)";
    assert_eq!(layout::<Particle>().to_string(), expected);
}

#[test]
fn drawing() {
    #[derive(Equivalence)]
    #[repr(C)]
    struct Outer<T>([T; 2], #[mpi(skip)] Option<Box<u8>>);

    #[derive(Equivalence)]
    #[repr(C)]
    struct Inner(u16, u8);

    let expected = "\
Outer<Inner>: extent 16, payload 6
offset  bytes
     0      8  ################                  0: [Inner; 2] (6 bytes sent)
     8      8                  xxxxxxxxxxxxxxxx  1: Option<Box<u8>> (skipped)";
    assert_eq!(layout::<Outer<Inner>>().to_string(), expected);
    assert!(
        layout::<()>()
            .to_string()
            .starts_with("(): extent 0, payload 0")
    );
}

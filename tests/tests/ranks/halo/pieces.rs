//! Messages that are sent in pieces within a node.

use mpi_derive_core::prelude::*;
use mpi_derive_tests::on_ranks;

/// Each message is just under, on or just over a multiple of either MPI's piece, or a limit for pieces. They grow and
/// shrink on one link, so the room is both shorter and longer than they are.
#[test]
fn messages_of_every_length_around_a_cut() {
    on_ranks(&[2], |world| {
        let (rank, other) = (world.rank(), 1 - world.rank());
        let mut route = Route::new(world, [other]).unwrap();
        for cut in [
            4032,
            8240,
            3 * 4032,
            12 << 10,
            24 * 4032,
            24 * 8240,
            30 << 10,
            2 * 8240,
            4032,
        ] {
            // A header and a length take 24 bytes.
            for len in cut - 26..cut - 21 {
                let bytes =
                    |rank: i32| Vec::from_iter((0..len).map(|at| (at % 251 + rank as usize) as u8));
                let arrived = route.send_ragged(&bytes(rank), &[len]).unwrap();
                assert!(arrived == (bytes(other), vec![len]));
            }
        }
    });
}

//! Concatenates lists of different lengths, and then deals their items out by value.

use mpi_derive_core::prelude::*;

fn list_of(rank: i32) -> Vec<i32> {
    match rank {
        0 => vec![3, 2],
        1 => vec![5, 1],
        2 => vec![],
        _ => vec![rank; rank as usize],
    }
}

fn main() -> std::process::ExitCode {
    mpi_derive_core::run(|world| {
        let own = list_of(world.rank());

        let all = world.all_concat(&own)?;
        assert_eq!(all, Vec::from_iter((0..world.size()).flat_map(list_of)));

        let owner = |item: &i32| item % world.size();
        let dealt = world.redistribute(&own, owner)?;
        assert!(
            dealt
                .iter()
                .eq(all.iter().filter(|item| owner(item) == world.rank()))
        );

        if world.rank() == 0 {
            println!("{all:?}");
        }
        Ok(())
    })
}

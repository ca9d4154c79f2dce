//! Counts the characters of a UTF-8 file, each rank taking a share of the lines.
//!
//! Usage: `char_frequencies [FILE]`

use mpi_derive_core::prelude::*;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::process::ExitCode;

const DEFAULT: &str = "many ranks\none answer\n";

fn main() -> ExitCode {
    mpi_derive_core::run(|world| {
        let text = match std::env::args_os().nth(1) {
            Some(path) => std::fs::read_to_string(&path)
                .map_err(|error| format!("{}: {error}", path.display()))?,
            None => DEFAULT.to_owned(),
        };

        let share = text
            .split_inclusive('\n')
            .skip(world.rank() as usize)
            .step_by(world.size() as usize);
        let mut counts: HashMap<char, usize> = HashMap::new();
        share
            .flat_map(str::chars)
            .for_each(|character| *counts.entry(character).or_default() += 1);

        if let Some(Sum(counts)) = world.merge_to(0, Sum(counts))? {
            assert_eq!(counts.values().sum::<usize>(), text.chars().count());
            let mut counts = Vec::from_iter(counts);
            counts.sort_by_key(|&(character, count)| (Reverse(count), character));
            counts
                .iter()
                .for_each(|(character, count)| println!("{character:?} {count}"));
        }
        Ok(())
    })
}

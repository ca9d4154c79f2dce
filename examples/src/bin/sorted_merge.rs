//! Merges character frequencies that are kept in a sorted `Vec`, through a `with` function.

use mpi_derive_core::prelude::*;
use serde::{Deserialize, Serialize};

const WORDS: [&str; 5] = ["every", "rank", "counts", "some", "words"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    character: char,
    frequency: u64,
}

#[derive(Debug, PartialEq, Reduce, Serialize, Deserialize)]
struct Table(#[reduce(with = add_entries)] Vec<Entry>);

#[allow(
    clippy::ptr_arg,
    reason = "`with` takes a `fn(&mut F, &F)`, where `F` is the field's type"
)]
fn add_entries(entries: &mut Vec<Entry>, later: &Vec<Entry>) {
    entries.extend(later);
    // The stable sort finds the two sorted runs, and merges them in linear time.
    entries.sort_by_key(|entry| entry.character);
    entries.dedup_by(|next, kept| {
        let same = next.character == kept.character;
        kept.frequency += if same { next.frequency } else { 0 };
        same
    });
}

fn count<'a>(words: impl Iterator<Item = &'a str>) -> Table {
    let ones = words.flat_map(str::chars).map(|character| Entry {
        character,
        frequency: 1,
    });
    let mut entries = Vec::new();
    add_entries(&mut entries, &ones.collect());
    Table(entries)
}

fn main() -> std::process::ExitCode {
    mpi_derive_core::run(|world| {
        let share = WORDS
            .into_iter()
            .skip(world.rank() as usize)
            .step_by(world.size() as usize);
        let table = world.all_merge(count(share))?;

        assert_eq!(table, count(WORDS.into_iter()));
        if world.rank() == 0 {
            table
                .0
                .iter()
                .for_each(|entry| println!("{:?} {}", entry.character, entry.frequency));
        }
        Ok(())
    })
}

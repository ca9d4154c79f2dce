//! Counts the words of a UTF-8 file. The dictionary stays partitioned by key, so no rank holds it all.
//!
//! Usage: `word_count [FILE]`

use mpi_derive_core::prelude::*;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::process::ExitCode;
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

const DEFAULT: &str = "Many ranks, one answer.\nOne key, one rank.\nMany keys.\n";
const SHOWN: usize = 5;

/// Counts the words of this rank's share of the lines.
fn count(world: &impl Communicator, text: impl BufRead) -> io::Result<HashMap<String, Sum<u64>>> {
    let mut counts: HashMap<String, Sum<u64>> = HashMap::new();
    for line in text
        .lines()
        .skip(world.rank() as usize)
        .step_by(world.size() as usize)
    {
        for word in line?.nfc().collect::<String>().unicode_words() {
            counts.entry(word.to_lowercase()).or_default().0 += 1;
        }
    }
    Ok(counts)
}

fn keep_commonest(words: &mut Vec<(Reverse<u64>, String)>) {
    words.sort_unstable();
    words.truncate(SHOWN);
}

fn main() -> ExitCode {
    mpi_derive_core::run(|world| {
        let counts = match std::env::args_os().nth(1) {
            Some(path) => File::open(&path)
                .and_then(|file| count(world, BufReader::new(file)))
                .map_err(|error| format!("{}: {error}", path.display())),
            None => Ok(count(world, DEFAULT.as_bytes())?),
        };
        // A bad line is only seen by the rank that has it.
        let mut counts = world.all_ok(counts)?;
        world.merge_by_key(&mut counts, |word| world.owner_of(word))?;

        let own_total = counts.values().map(|count| count.0).sum::<u64>();
        let (Sum(total), Sum(distinct)) = world.all_reduce(&(Sum(own_total), Sum(counts.len())))?;
        let mut own = Vec::from_iter(
            counts
                .into_iter()
                .map(|(word, Sum(count))| (Reverse(count), word)),
        );
        keep_commonest(&mut own);
        let commonest = world.all_merge_with(own, |words, more| {
            words.extend(more);
            keep_commonest(words);
        })?;

        if world.rank() == 0 {
            println!("{total} words, {distinct} different");
            commonest
                .iter()
                .for_each(|(Reverse(count), word)| println!("{word} {count}"));
        }
        Ok(())
    })
}

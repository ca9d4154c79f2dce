//! What a rank that can't go on tells rank 0.

use super::ranks;
use crate::layout::fingerprint::digest;
use crate::sys::lack::{CommName, Lack, Whom};
use mpi::Rank;
use std::fmt::Display;
use std::str::FromStr;

/// A rank names at most this many runs of awaited ranks, from its own on. Its group's others name the rest.
const MOST_RUNS: usize = 64;
/// Ends each field in a waiter's text. No field has a control character.
const END: char = '\0';

#[cfg_attr(test, derive(Clone, Debug, PartialEq))]
pub(super) struct Waiter {
    pub(super) rank: Rank,
    pub(super) place: String,
    /// As the table names it.
    pub(super) communicator: String,
    /// A digest of its ranks and its name.
    pub(super) identity: u64,
    /// Whether no other communicator has that.
    pub(super) is_exact: bool,
    /// Whether the wait ends once all the communicator's ranks are in it.
    pub(super) is_collective: bool,
    pub(super) awaited: Vec<[Rank; 2]>,
    pub(super) links: Vec<u64>,
}

impl Waiter {
    /// `None` if it names nobody that it waits for.
    pub(super) fn new(rank: Rank, place: &str, mut lack: Lack) -> Option<Self> {
        let members = lack.members.iter().map(|member| *member as u64);
        let identity = match lack.name {
            CommName::WORLD => 0,
            name => digest(members.chain([name.0])),
        };
        lack.members.sort_unstable();
        let communicator = match (lack.name, lack.members.is_empty()) {
            (CommName::WORLD, _) => "the world".to_owned(),
            (_, true) => "not the world".to_owned(),
            (_, false) => ranks::name(&lack.members),
        };
        let mut awaited = match lack.whom {
            Whom::Peers => lack.peers,
            Whom::Any | Whom::All => lack.members,
        };
        awaited.sort_unstable_by_key(|other| (*other < rank, *other));
        awaited.dedup();
        let mut awaited = ranks::runs(awaited);
        awaited.truncate(MOST_RUNS);
        lack.links.sort_unstable();
        lack.links.dedup();
        (!awaited.is_empty()).then(|| Self {
            rank,
            place: place.replace(char::is_control, "\u{fffd}"),
            communicator,
            identity,
            is_exact: lack.name != CommName::UNKNOWN,
            is_collective: lack.whom == Whom::All,
            awaited,
            links: lack.links,
        })
    }

    pub(super) fn to_text(&self) -> String {
        let fields: [&dyn Display; 8] = [
            &self.rank,
            &self.place,
            &self.communicator,
            &self.identity,
            &self.is_exact,
            &self.is_collective,
            &spaced(self.awaited.as_flattened()),
            &spaced(&self.links),
        ];
        fields.map(|field| format!("{field}{END}")).concat()
    }

    /// Reads the texts of any number, one after another.
    pub(super) fn all_in(text: &str) -> Vec<Self> {
        let mut fields = text.split(END);
        let next = || {
            Some(Self {
                rank: fields.next()?.parse().ok()?,
                place: fields.next()?.to_owned(),
                communicator: fields.next()?.to_owned(),
                identity: fields.next()?.parse().ok()?,
                is_exact: fields.next()?.parse().ok()?,
                is_collective: fields.next()?.parse().ok()?,
                awaited: numbers(fields.next()?).as_chunks().0.to_vec(),
                links: numbers(fields.next()?),
            })
        };
        std::iter::from_fn(next).collect()
    }
}

fn spaced(numbers: &[impl Display]) -> String {
    numbers.iter().map(|number| format!("{number} ")).collect()
}

fn numbers<T: FromStr>(text: &str) -> Vec<T> {
    text.split_whitespace().flat_map(str::parse).collect()
}

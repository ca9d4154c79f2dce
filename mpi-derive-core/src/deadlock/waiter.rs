//! What a rank that can't go on tells rank 0.

use super::ranks;
use super::words::{from_text, to_text};
use crate::packed::digest::digest;
use crate::runtime::ledger::{Need, Query};
use crate::runtime::waiting_for::{CommName, WaitingFor, WhichRanks};
use mpi::Rank;
use std::fmt::Display;

/// A rank names at most this many runs of awaited ranks, starting from its own rank. The other ranks of its row
/// name the rest.
const MOST_RUNS: usize = 64;
/// Ends each field in a waiter's text. No field has a control character.
const END: char = '\0';

#[cfg_attr(test, derive(Clone, Debug, PartialEq))]
pub(super) struct Waiter {
    pub(super) rank: Rank,
    pub(super) place: String,
    /// The communicator, as the table names it.
    pub(super) communicator: String,
    /// A digest of the communicator's ranks and name.
    pub(super) identity: u64,
    /// Whether no other communicator has that digest.
    pub(super) is_exact: bool,
    /// This field and the next two are copied from the [`WaitingFor`], which describes them.
    pub(super) handle: i32,
    pub(super) may_be_buffered: bool,
    pub(super) is_in_destructor: bool,
    pub(super) awaited: Vec<[Rank; 2]>,
    /// The wait's needs, sorted, with one for each query.
    pub(super) needs: Vec<Need>,
    /// This rank's counts for the queries of the round. Those that are 0 are left out.
    pub(super) answers: Vec<(Query, u64)>,
}

impl Waiter {
    /// `None` if the wait may end whatever the other ranks have done.
    pub(super) fn new(rank: Rank, place: &str, mut waiting_for: WaitingFor) -> Option<Self> {
        if waiting_for.may_end || waiting_for.needs.is_empty() {
            return None;
        }
        let members = waiting_for.members.iter().map(|member| *member as u64);
        let identity = match waiting_for.name {
            CommName::WORLD => 0,
            name => digest(members.chain([name.0])),
        };
        waiting_for.members.sort_unstable();
        let communicator = match (waiting_for.name, waiting_for.members.is_empty()) {
            (CommName::WORLD, _) => "the world".to_owned(),
            (_, true) => "not the world".to_owned(),
            (_, false) => ranks::name(&waiting_for.members),
        };
        let mut awaited = match waiting_for.which_ranks {
            WhichRanks::Peers => waiting_for.peers,
            WhichRanks::Any | WhichRanks::All => waiting_for.members,
        };
        awaited.sort_unstable_by_key(|other| (*other < rank, *other));
        awaited.dedup();
        let mut awaited = ranks::runs(awaited);
        awaited.truncate(MOST_RUNS);
        // Of two needs with one query, the one with the lower number is met first.
        waiting_for.needs.sort_unstable();
        waiting_for.needs.dedup_by_key(|need| need.query);
        Some(Self {
            rank,
            place: place.replace(char::is_control, "\u{fffd}"),
            communicator,
            identity,
            is_exact: waiting_for.name != CommName::UNKNOWN,
            handle: waiting_for.handle,
            may_be_buffered: waiting_for.may_be_buffered,
            is_in_destructor: waiting_for.is_in_destructor,
            awaited,
            needs: waiting_for.needs,
            answers: Vec::new(),
        })
    }

    pub(super) fn to_text(&self) -> String {
        let fields: [&dyn Display; 11] = [
            &self.rank,
            &self.place,
            &self.communicator,
            &self.identity,
            &self.is_exact,
            &self.handle,
            &self.may_be_buffered,
            &self.is_in_destructor,
            &to_text(&self.awaited),
            &to_text(&self.needs),
            &to_text(&self.answers),
        ];
        fields.map(|field| format!("{field}{END}")).concat()
    }

    /// Reads any number of waiters, whose texts follow one another.
    pub(super) fn all_in(text: &str) -> Vec<Self> {
        let mut fields = text.split(END);
        let next = || {
            Some(Self {
                rank: fields.next()?.parse().ok()?,
                place: fields.next()?.to_owned(),
                communicator: fields.next()?.to_owned(),
                identity: fields.next()?.parse().ok()?,
                is_exact: fields.next()?.parse().ok()?,
                handle: fields.next()?.parse().ok()?,
                may_be_buffered: fields.next()?.parse().ok()?,
                is_in_destructor: fields.next()?.parse().ok()?,
                awaited: from_text(fields.next()?),
                needs: from_text(fields.next()?),
                answers: from_text(fields.next()?),
            })
        };
        std::iter::from_fn(next).collect()
    }
}

//! Sets of ranks, which stay short in a message and in a table however large the job is.

use crate::runtime::listing::{MOST_LISTED, list, name_ranks};
use mpi::Rank;

/// The first and the last of each run of consecutive `ranks`.
pub(super) fn runs(ranks: impl IntoIterator<Item = Rank>) -> Vec<[Rank; 2]> {
    let mut runs = Vec::<[Rank; 2]>::new();
    for rank in ranks {
        match runs.last_mut() {
            Some([_, last]) if *last + 1 == rank => *last = rank,
            _ => runs.push([rank; 2]),
        }
    }
    runs
}

/// The ranks that are in any of the `runs`, in order.
pub(super) fn union(mut runs: Vec<[Rank; 2]>) -> Vec<Rank> {
    runs.sort_unstable();
    let mut ranks = Vec::new();
    for [first, last] in runs {
        let unseen = ranks.last().map_or(0, |rank| rank + 1);
        ranks.extend(first.max(unseen)..=last);
    }
    ranks
}

/// Names the `ranks`, which must be in order, as in "ranks 0, 1" or "ranks 0-16, 18-9999".
pub(super) fn name(ranks: &[Rank]) -> String {
    if ranks.len() <= MOST_LISTED {
        return name_ranks(ranks);
    }
    let runs = runs(ranks.iter().copied());
    let text = |[first, last]: &[Rank; 2]| {
        if first == last {
            first.to_string()
        } else {
            format!("{first}-{last}")
        }
    };
    let (listed, hidden) = runs.split_at(runs.len().min(MOST_LISTED));
    let hidden: Rank = hidden.iter().map(|[first, last]| last - first + 1).sum();
    match (list(listed.iter().map(text)), hidden) {
        (listed, 0) => format!("ranks {listed}"),
        (listed, _) => format!("ranks {listed} and {hidden} more"),
    }
}

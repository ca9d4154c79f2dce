//! Short lists of ranks and other things, for messages.

use mpi::Rank;

/// Lists in a message stop here, as a job may have thousands of ranks.
pub(crate) const MOST_LISTED: usize = 8;

/// Lists the first few `items`, and says how many more there are. The others are never produced.
pub(crate) fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let hidden = items.len().saturating_sub(MOST_LISTED);
    let listed = items.take(MOST_LISTED).collect::<Vec<_>>().join(", ");
    match hidden {
        0 => listed,
        _ => format!("{listed} and {hidden} more"),
    }
}

/// Names the `ranks`, as in "rank 2" or "ranks 0, 1".
pub(crate) fn name_ranks(ranks: &[Rank]) -> String {
    let plural = if ranks.len() == 1 { "" } else { "s" };
    format!("rank{plural} {}", list(ranks.iter().map(Rank::to_string)))
}

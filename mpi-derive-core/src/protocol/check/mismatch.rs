//! The error for ranks that disagree, worked out together so that it is the same on all of them.

use super::call::Terms;
use super::error::{Error, ErrorKind};
use mpi::Rank;
use std::collections::BTreeMap;

/// Lists in a message stop here, as a job may have thousands of ranks.
const MOST_LISTED: usize = 8;

/// Collective, for when every rank has found that their calls differ.
#[cold]
pub(in crate::protocol) fn explain(call: &Terms) -> Error {
    let counts = list(call.counts.iter().map(usize::to_string));
    let aspects = [
        (
            ErrorKind::MethodMismatch,
            "method",
            call.method.name().to_owned(),
            "every rank must call the same collectives in the same order",
        ),
        (
            ErrorKind::TypeMismatch,
            "type",
            format!("`{}`", (call.type_name)()),
            "every rank must pass the same type, and run the same build",
        ),
        (
            ErrorKind::RootMismatch,
            "root",
            call.root.unwrap_or(0).to_string(),
            "every rank must name the same root",
        ),
        (
            ErrorKind::CountsMismatch,
            "counts",
            format!("[{counts}]"),
            "every rank must pass the counts of all ranks",
        ),
        (
            ErrorKind::LengthMismatch,
            "length of the slice",
            call.len.to_string(),
            "a reduction goes element by element, so for data whose size differs use `all_concat` or `all_merge`",
        ),
    ];
    let all = call.comm.all_gather(call.words());
    let differs = |index: &usize| all.iter().any(|terms| terms[*index] != all[0][*index]);
    // Equal terms with unequal envelopes can only come from different builds.
    let index = (0..aspects.len()).find(differs).unwrap_or(1);
    let (kind, aspect, own, advice) = &aspects[index];

    let mut by_term: BTreeMap<u64, Vec<Rank>> = BTreeMap::new();
    (0..)
        .zip(&all)
        .for_each(|(rank, terms)| by_term.entry(terms[index]).or_default().push(rank));
    let mut groups: Vec<Vec<Rank>> = by_term.into_values().collect();
    groups.sort_unstable();
    let describe = |ranks: &Vec<Rank>| {
        let plural = if ranks.len() == 1 { "" } else { "s" };
        let value = call.comm.broadcast_text(ranks[0], own);
        format!(
            "{value} (rank{plural} {})",
            list(ranks.iter().map(Rank::to_string))
        )
    };
    let problem = format!(
        "the ranks disagree on the {aspect}: {}; {advice}",
        list(groups.iter().map(describe))
    );
    match kind {
        ErrorKind::MethodMismatch => Error::new(*kind, problem),
        _ => call.error(*kind, problem),
    }
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let hidden = items.len().saturating_sub(MOST_LISTED);
    let listed = items.take(MOST_LISTED).collect::<Vec<_>>().join(", ");
    if hidden == 0 {
        listed
    } else {
        format!("{listed} and {hidden} more")
    }
}

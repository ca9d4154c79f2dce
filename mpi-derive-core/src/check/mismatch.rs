//! The error for ranks that disagree, worked out together so that it is the same on all of them.

use super::call::Call;
use super::error::{Error, ErrorKind, ONE_SITE};
use crate::layout::fingerprint::digest_of_text;
use crate::sys::comm::Comm;
use crate::sys::site::{list, name_ranks};
use mpi::Rank;
use std::collections::BTreeMap;

/// The call that stands in on a rank whose job has returned.
pub(crate) const FINISHED: &str = "the end of `run`";

const IN_STEP: &str = "every rank must call the same collectives in the same order";
const ONE_BUILD: &str = "the types only share a name, or else the ranks don't run the same build";

/// Collective over `comm`, for when every rank has found that their calls differ.
#[cold]
pub(super) fn explain(comm: &Comm, call: &Call) -> Error {
    let (site, type_name) = (comm.active.site, format!("`{}`", (call.type_name)()));
    let all = comm.all_gather(call.words());
    let sites = comm.all_gather([call.method, site.digest()]);
    let finished = |rank: usize| sites[rank][0] == digest_of_text(FINISHED);
    let callers = groups(comm.len(), |rank| (!finished(rank)).then_some(sites[rank]));
    let calls = describe(comm, &callers, &site.to_string()).0;

    if let [ranks] = &groups(comm.len(), |rank| finished(rank).then_some(()))[..] {
        let ranks = name_ranks(ranks);
        return Error::new(
            ErrorKind::RankFinished,
            format!("{calls} can't complete, as the job has returned on {ranks}; {IN_STEP}"),
        );
    }
    let Some(index) =
        (0..all[0].len()).find(|index| all.iter().any(|words| words[*index] != all[0][*index]))
    else {
        return call.error(
            ErrorKind::SiteMismatch,
            format_args!(
                "the ranks disagree on the line or column: they called {calls}; {ONE_SITE}"
            ),
        );
    };
    let (kind, aspect, own, advice) = match index {
        0 => (
            ErrorKind::MethodMismatch,
            "method",
            site.what.to_owned(),
            IN_STEP,
        ),
        2 => (
            ErrorKind::RootMismatch,
            "root",
            call.root.unwrap_or(0).to_string(),
            "every rank must name the same root",
        ),
        3 => (
            ErrorKind::CountsMismatch,
            "counts",
            format!("[{}]", list(call.counts.iter().map(usize::to_string))),
            "every rank must pass the counts of all ranks",
        ),
        4 => (
            ErrorKind::LengthMismatch,
            "length of the slice",
            call.len.to_string(),
            "a reduction goes element by element, so for data whose size differs use `all_gather`, `all_concat` or `all_merge`",
        ),
        _ => (
            ErrorKind::TypeMismatch,
            "type",
            type_name,
            "every rank must pass the same type",
        ),
    };
    let (values, are_alike) = describe(
        comm,
        &groups(comm.len(), |rank| Some(all[rank][index])),
        &own,
    );
    let advice = if are_alike && kind == ErrorKind::TypeMismatch {
        ONE_BUILD
    } else {
        advice
    };
    let skipped = if callers.len() > 1 {
        ", so one of them may have skipped a call"
    } else {
        ""
    };
    let problem = format!(
        "the ranks disagree on the {aspect}: {values}; they called {calls}{skipped}; {advice}"
    );
    match kind {
        ErrorKind::MethodMismatch => Error::new(kind, problem),
        _ => call.error(kind, problem),
    }
}

/// The ranks that have each key, in the order of their lowest.
fn groups<K: Ord>(ranks: usize, key: impl Fn(usize) -> Option<K>) -> Vec<Vec<Rank>> {
    let mut by_key: BTreeMap<K, Vec<Rank>> = BTreeMap::new();
    for (rank, key) in (0..ranks).filter_map(|rank| Some((rank, key(rank)?))) {
        by_key.entry(key).or_default().push(rank as Rank);
    }
    let mut groups = Vec::from_iter(by_key.into_values());
    groups.sort_unstable();
    groups
}

/// Collective: each group's `own` text with its ranks, and whether those texts are all the same.
fn describe(comm: &Comm, groups: &[Vec<Rank>], own: &str) -> (String, bool) {
    let mut texts = Vec::new();
    let listed = list(groups.iter().map(|ranks| {
        texts.push(comm.broadcast_text(ranks[0], own));
        format!("{} ({})", texts[texts.len() - 1], name_ranks(ranks))
    }));
    (listed, texts.iter().all(|text| *text == texts[0]))
}

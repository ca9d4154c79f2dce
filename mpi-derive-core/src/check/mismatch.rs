//! The error of ranks that disagree. Ranks that have the same identities work out the same one.

use super::error::{Error, ErrorKind};
use super::header::ANY_SITE;
use super::identity::{Identity, Text};
use crate::packed::digest::digest;
use crate::runtime::listing::{list, name_ranks};
use mpi::Rank;
use std::collections::BTreeMap;

/// The name of the collective that a rank makes once its job has returned.
pub(crate) const FINISHED: &str = "the end of `run`";

const IN_STEP: &str = "the ranks must make the same calls in the same order";
const ONE_BUILD: &str = "the types only share a name, or else the ranks don't run the same build";
const AS_THE_ROOTS: &str =
    "every rank needs a slice as long as the root's, so broadcast the length first";
const ONE_SITE: &str = "if they are different calls, put them in the same order on every rank; if \
    they are one call in both arms of an `if`, make the call once, or in a function that both arms call";
const ONE_CLOSURE: &str = "if they are different calls through one helper, put them in the same order on \
    every rank; if they are one call, write the closure once, with any `if` inside it";

/// One rank's value of an aspect: a number that tells different values with equal text apart, and the text.
type Value = (u64, String);

/// One way in which calls can differ.
pub(crate) struct Aspect {
    kind: ErrorKind,
    name: &'static str,
    value: fn(&Identity) -> Value,
    advice: &'static str,
}

pub(crate) const TYPE: Aspect = Aspect {
    kind: ErrorKind::TypeMismatch,
    name: "type",
    value: |caller| {
        let name = match &*caller.text(Text::View) {
            "" => format!("`{}`", caller.text(Text::Type)),
            view => format!("`{}` through `{view}`", caller.text(Text::Type)),
        };
        (caller.of_type, name)
    },
    advice: "they must pass the same type",
};

/// The error names the first of these aspects in which the ranks differ.
const ASPECTS: [Aspect; 5] = [
    Aspect {
        kind: ErrorKind::MethodMismatch,
        name: "method",
        value: |caller| (0, caller.text(Text::Method).into_owned()),
        advice: IN_STEP,
    },
    TYPE,
    Aspect {
        kind: ErrorKind::RootMismatch,
        name: "root",
        value: |caller| (0, caller.root.to_string()),
        advice: "every rank must name the same root",
    },
    Aspect {
        kind: ErrorKind::CountsMismatch,
        name: "counts",
        value: |caller| (caller.counts, format!("[{}]", caller.text(Text::Counts))),
        advice: "every rank must pass the counts of all ranks",
    },
    Aspect {
        kind: ErrorKind::LengthMismatch,
        name: "length of the slice",
        value: |caller| (0, caller.len.to_string()),
        advice: "a reduction goes element by element, so for data whose size differs use \
            `all_gather`, `all_concat` or `all_merge`",
    },
];

/// Explains why the headers of these `callers` are a mismatch. The callers may be all the ranks, or just two of
/// them.
#[cold]
pub(crate) fn explain(callers: &[Identity]) -> Error {
    let (finished, others): (Vec<Identity>, Vec<Identity>) =
        (callers.iter()).partition(|caller| caller.text(Text::Method) == FINISHED);
    if let [(_, ranks)] = &groups(&finished, |_| Value::default())[..] {
        let problem = format!(
            "this can't complete, as the job has returned on {}; {IN_STEP}",
            name_ranks(ranks)
        );
        return Error::at(
            describe(&groups(&others, site)),
            ErrorKind::RankFinished,
            problem,
        );
    }
    match ASPECTS
        .iter()
        .find(|aspect| groups(callers, aspect.value).len() > 1)
    {
        Some(aspect) => aspect.explain(callers),
        None if groups(callers, site).len() == 1 => different_closures(callers),
        None => Error::at(
            describe(&groups(callers, site)),
            ErrorKind::SiteMismatch,
            format_args!("the ranks disagree on the line or column; {ONE_SITE}"),
        ),
    }
}

/// The error of `callers` at one site whose headers differ. Only their closures can be the cause.
fn different_closures(callers: &[Identity]) -> Error {
    let compared = callers
        .iter()
        .filter(|caller| caller.header.site != ANY_SITE);
    let closure = |caller: &Identity| (digest(caller.header.site.map(u64::from)), String::new());
    let mut closures = groups(&Vec::from_iter(compared.copied()), closure);
    for (index, (name, _)) in closures.iter_mut().enumerate() {
        *name = if index == 0 { "one" } else { "another" }.to_owned();
    }
    let problem = format!(
        "the ranks disagree on the closure: {}; {ONE_CLOSURE}",
        describe(&closures)
    );
    Error::at(callers[0].site(), ErrorKind::TypeMismatch, problem)
}

impl Aspect {
    /// The error of `callers` that differ in this aspect.
    pub(crate) fn explain(&self, callers: &[Identity]) -> Error {
        let (values, sites) = (groups(callers, self.value), groups(callers, site));
        let are_namesakes = values.iter().all(|(text, _)| *text == values[0].0);
        let is_broadcast = callers[0].text(Text::Method) == "`broadcast_in_place`";
        let advice = match self.kind {
            ErrorKind::TypeMismatch if are_namesakes => ONE_BUILD,
            ErrorKind::LengthMismatch if is_broadcast => AS_THE_ROOTS,
            _ => self.advice,
        };
        let (place, skipped) = match &sites[..] {
            [(site, _)] => (site.clone(), ""),
            _ => (describe(&sites), ", so one of them may have skipped a call"),
        };
        let (name, values) = (self.name, describe(&values));
        let problem = format!("the ranks disagree on the {name}: {values}{skipped}; {advice}");
        Error::at(place, self.kind, problem)
    }
}

fn site(caller: &Identity) -> Value {
    (caller.column.into(), caller.site())
}

fn groups(callers: &[Identity], value: fn(&Identity) -> Value) -> Vec<(String, Vec<Rank>)> {
    group_ranks(callers.iter().map(|caller| (caller.rank, value(caller))))
}

/// Groups ranks by their values. Gives each value's text with its ranks, ordered by the lowest rank of each group.
pub(crate) fn group_ranks(values: impl Iterator<Item = (Rank, Value)>) -> Vec<(String, Vec<Rank>)> {
    let mut by_value = BTreeMap::<Value, Vec<Rank>>::new();
    for (rank, value) in values {
        by_value.entry(value).or_default().push(rank);
    }
    by_value
        .values_mut()
        .for_each(|ranks| ranks.sort_unstable());
    let mut groups = Vec::from_iter(by_value.into_iter().map(|((_, text), ranks)| (text, ranks)));
    groups.sort_by_key(|(_, ranks)| ranks[0]);
    groups
}

pub(crate) fn describe(groups: &[(String, Vec<Rank>)]) -> String {
    list((groups.iter()).map(|(text, ranks)| format!("{text} ({})", name_ranks(ranks))))
}

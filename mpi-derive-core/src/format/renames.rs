//! Names that a struct writes but does not read, and what each is taken for.
//!
//! Such a name belongs to a field that is renamed for writing, to a `skip_deserializing` field, or to
//! a `tag`. Likewise a name that is read but not written may be an alias or a `skip_serializing` field.
//! A format can't tell these apart by looking, so [`read`](super::read) tries the pairings.

use super::variants::in_another_case;
use std::any::TypeId;
use std::collections::BTreeSet;

/// The most pairings that are tried before a struct can be read at all.
const MOST_TRIED: usize = 500;

/// For each unknown name, the name that it is read as. `None` leaves it to the type, which ignores it.
pub(super) type Pairing = Vec<Option<&'static str>>;

/// A struct that writes `unknown` names, and reads `unwritten` ones.
pub(super) struct Doubt<'de> {
    pub(super) visitor: TypeId,
    pub(super) unknown: Vec<&'de str>,
    pub(super) unwritten: Vec<&'static str>,
    pub(super) pairing: Pairing,
    /// Where a search may start, and how many of those have failed.
    starts: Vec<Pairing>,
    failed: usize,
}

#[derive(Default)]
pub(super) struct Renames<'de> {
    /// What earlier values have proved.
    pub(super) settled: Vec<(TypeId, &'de str, Option<&'static str>)>,
    /// The digest of a value that arrived intact under each unsettled name.
    pub(super) seen: Vec<(TypeId, &'de str, u64)>,
    /// Those of the value under way.
    pub(super) doubts: Vec<Doubt<'de>>,
    /// For each visitor, the signatures of the structs that it has read.
    pub(super) signatures: BTreeSet<(TypeId, u64)>,
    /// The visitors that failed in this reading, the innermost first.
    pub(super) blamed: Vec<TypeId>,
}

impl<'de> Renames<'de> {
    /// Each unknown name with its visitor, and what it is read as for now.
    pub(super) fn all(&self) -> impl Iterator<Item = (TypeId, &'de str, Option<&'static str>)> {
        let tried = self.doubts.iter().flat_map(|doubt| {
            let pairs = doubt.unknown.iter().zip(&doubt.pairing);
            pairs.map(|(written, read)| (doubt.visitor, *written, *read))
        });
        self.settled.iter().copied().chain(tried)
    }

    pub(super) fn signatures_of(&self, visitor: TypeId) -> impl Iterator<Item = u64> {
        let own = self.signatures.range((visitor, 0)..=(visitor, u64::MAX));
        own.map(|(_, signature)| *signature)
    }

    /// What `visitor` gets in place of the name `written`, unless that is new.
    pub(super) fn get(&self, visitor: TypeId, written: &'de str) -> Option<&'de str> {
        let (_, _, read) = self
            .all()
            .find(|entry| (entry.0, entry.1) == (visitor, written))?;
        Some(read.unwrap_or(written))
    }

    /// Notes a struct that has new names among those `written`.
    pub(super) fn add(&mut self, visitor: TypeId, written: &[&'de str], read: &[&'static str]) {
        let taken_for = |name: &&'de str| match read.contains(name) {
            true => Some(*name),
            false => self.get(visitor, name),
        };
        let taken: Vec<&str> = written.iter().filter_map(taken_for).collect();
        let unknown: Vec<&str> = written
            .iter()
            .copied()
            .filter(|name| taken_for(name).is_none())
            .collect();
        let unwritten: Vec<&str> = read
            .iter()
            .copied()
            .filter(|name| !taken.contains(name))
            .collect();
        let starts = starts(&unknown, &unwritten);
        let pairing = starts[0].clone();
        self.doubts.push(Doubt {
            visitor,
            unknown,
            unwritten,
            pairing,
            starts,
            failed: 0,
        });
    }

    /// Moves on to another start for a struct that has failed, leaving the first `fixed` doubts alone.
    pub(super) fn try_another(&mut self, fixed: usize) -> bool {
        for visitor in &self.blamed {
            let open = self.doubts[fixed..].iter_mut().rev();
            for doubt in open.filter(|doubt| doubt.visitor == *visitor) {
                doubt.failed = (doubt.failed + 1) % doubt.starts.len();
                doubt.pairing.clone_from(&doubt.starts[doubt.failed]);
                if doubt.failed > 0 {
                    return true;
                }
            }
        }
        false
    }
}

/// The ways to have `name` read as `read`. Whoever holds that takes what `name` had, or nothing. If
/// nobody does, another name may have to make way, as it may hold an alias of the same field.
pub(super) fn moves(
    from: &Pairing,
    name: usize,
    read: Option<&'static str>,
    holder: Option<usize>,
) -> Vec<Pairing> {
    let with = |other: usize, gets: Option<&'static str>| {
        let mut pairing = from.clone();
        pairing[other] = gets;
        pairing[name] = read;
        pairing
    };
    let others = (0..from.len()).filter(|other| read.is_some() && from[*other].is_some());
    match holder {
        Some(holder) => vec![with(holder, None), with(holder, from[name])],
        None => [name]
            .into_iter()
            .chain(others)
            .map(|other| with(other, None))
            .collect(),
    }
}

/// The pairings that keep both lists in order, the largest first. The last pairs nothing, so that its
/// error is the type's own.
fn starts(unknown: &[&str], unwritten: &[&'static str]) -> Vec<Pairing> {
    fn extend(
        all: &mut Vec<Pairing>,
        pairing: &mut Pairing,
        open: &[usize],
        free: &[&'static str],
        pairs: usize,
    ) {
        if all.len() == MOST_TRIED || pairs > open.len().min(free.len()) {
            return;
        } else if pairs == 0 {
            return all.push(pairing.clone());
        }
        for (skipped, name) in free.iter().enumerate() {
            pairing[open[0]] = Some(name);
            extend(all, pairing, &open[1..], &free[skipped + 1..], pairs - 1);
        }
        pairing[open[0]] = None;
        extend(all, pairing, &open[1..], free, pairs);
    }

    let mut by_case: Pairing = unknown
        .iter()
        .map(|name| in_another_case(name, unwritten))
        .collect();
    let open: Vec<usize> = (0..unknown.len())
        .filter(|index| by_case[*index].is_none())
        .collect();
    let mut free = unwritten.to_vec();
    free.retain(|name| !by_case.contains(&Some(name)));
    let mut all = Vec::new();
    for pairs in (0..=open.len()).rev() {
        extend(&mut all, &mut by_case, &open, &free, pairs);
    }
    all.push(vec![None; unknown.len()]);
    all.dedup();
    all
}

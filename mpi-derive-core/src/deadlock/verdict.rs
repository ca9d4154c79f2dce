//! Whether ranks that all wait are deadlocked, by the counts of their ledgers. It needs no MPI.

use super::waiter::Waiter;
use crate::runtime::ledger::{Asked, Need, Query};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    /// A message that could end a wait has been sent.
    UnderWay,
    /// It looks like a deadlock, but a slow network could give the same counts.
    Likely,
    /// No wait can ever end.
    Proven,
}

/// Judges the job from one waiter for each rank of the world. The waiters must hold the answers to the queries of
/// all their needs.
pub(super) fn of(waiters: &[Waiter]) -> Verdict {
    let mut answers = BTreeMap::<Query, Vec<u64>>::new();
    for (query, count) in waiters.iter().flat_map(|waiter| &waiter.answers) {
        answers.entry(*query).or_default().push(*count);
    }
    // The ranks of a collective have the same need, which is only looked at once.
    let mut by_need = BTreeMap::<Need, Vec<&Waiter>>::new();
    for waiter in waiters {
        for need in &waiter.needs {
            by_need.entry(*need).or_default().push(waiter);
        }
    }
    by_need.retain(|need, _| is_met(need, answers.get(&need.query).map_or(&[], Vec::as_slice)));

    if !by_need.values().all(|all| seem_to_be_apart(all)) {
        Verdict::UnderWay
    } else if !by_need.is_empty() || waiters.iter().any(|waiter| waiter.may_be_buffered) {
        Verdict::Likely
    } else {
        Verdict::Proven
    }
}

fn is_met(need: &Need, counts: &[u64]) -> bool {
    match need.query.asked {
        Asked::One(_) | Asked::Any => counts.iter().sum::<u64>() > need.must_exceed,
        Asked::Each(ranks) => {
            counts
                .iter()
                .filter(|count| **count > need.must_exceed)
                .count()
                >= ranks
        }
    }
}

/// Whether the `waiters` of one need seem to be on different communicators. Communicators of the same ranks share a
/// series while they have no names. So ranks that wait on different ones meet each other's need, and only their
/// handles hint at the difference.
fn seem_to_be_apart(waiters: &[&Waiter]) -> bool {
    let handles = BTreeSet::from_iter(waiters.iter().map(|waiter| waiter.handle));
    handles.len() > 1 && waiters.iter().all(|waiter| !waiter.is_exact)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::ledger::{Kind, Series};
    use crate::runtime::waiting_for::{CommName, WaitingFor};

    fn query(asked: Asked, party: u64) -> Query {
        let series = Series {
            kind: Kind::Values,
            comm: 7,
            party,
            tag: 9,
        };
        Query {
            asked,
            series,
            is_for_receipt: party == 1,
        }
    }

    /// A waiter that has travelled as text.
    fn waiter(query: Query, must_exceed: u64, answers: &[(Query, u64)]) -> Waiter {
        let waiting_for = WaitingFor {
            needs: vec![Need { query, must_exceed }],
            name: CommName::UNKNOWN,
            ..WaitingFor::default()
        };
        let mut waiter = Waiter::new(0, "here", waiting_for).unwrap();
        waiter.answers = answers.to_vec();
        assert_eq!(Waiter::all_in(&waiter.to_text()), [waiter.clone()]);
        waiter
    }

    #[test]
    fn a_collective_needs_each_rank_to_have_started() {
        let (sum, other) = (query(Asked::Each(3), 0), query(Asked::One(0), 2));
        let with_third_at = |count| {
            let in_sum = waiter(sum, 4, &[(sum, 5)]);
            of(&[in_sum.clone(), in_sum, waiter(other, 0, &[(sum, count)])])
        };
        assert_eq!(with_third_at(4), Verdict::Proven);
        assert_eq!(with_third_at(5), Verdict::UnderWay);
        assert_eq!(with_third_at(6), Verdict::UnderWay);
    }

    #[test]
    fn a_receive_from_any_rank_needs_one_more_value_in_all() {
        let (any, other) = (query(Asked::Any, 0), query(Asked::One(0), 1));
        let after = |received| {
            let sender = waiter(other, 0, &[(any, 2)]);
            of(&[waiter(any, received, &[]), sender.clone(), sender])
        };
        assert_eq!([3, 4].map(after), [Verdict::UnderWay, Verdict::Proven]);
    }

    #[test]
    fn what_a_slow_network_could_explain_is_no_proof() {
        let mut sender = waiter(query(Asked::One(1), 1), 0, &[]);
        sender.may_be_buffered = true;
        assert_eq!(of(&[sender.clone(), sender]), Verdict::Likely);

        let sum = query(Asked::Each(2), 0);
        let on = |handle| Waiter {
            handle,
            ..waiter(sum, 0, &[(sum, 1)])
        };
        assert_eq!(of(&[on(3), on(3)]), Verdict::UnderWay);
        assert_eq!(of(&[on(3), on(4)]), Verdict::Likely);
    }
}

//! A scan in the rounds of a [`Team`].
//!
//! Before a round, each rank has the total of its own part, and its scan result within that part. It receives the
//! totals of the other parts, and from them gets the total and its result for the whole group.

use super::halving::Folding;
use crate::layout::bytes::Bytes;
use crate::packed::buffer::Buffer;
use crate::runtime::team::{MOST_PARTS, Team};
use std::mem;

/// Replaces `values` by the combination of the values of the members before this one, and of its own if
/// `is_inclusive`. The first member of an exclusive scan keeps its values.
///
/// # Safety
///
/// Every member must pass the same folding, with the same number of its values, which is not 0.
pub(super) unsafe fn scan(
    folding: &Folding,
    team: &Team,
    is_inclusive: bool,
    scratch: &mut Buffer,
    values: &mut Bytes,
) {
    let (len, mut has_result) = (values.len(), is_inclusive);
    scratch.reset(MOST_PARTS * len);
    let (total, others) = scratch.get_mut().split_at_mut(len);
    total.copy_from_slice(values);
    for round in &team.rounds {
        // No rank follows the last group, so its total is in no result, and could only overflow.
        let needs_total = round.group.end < team.len;
        let later = if needs_total {
            round.own + 1..round.parts.len()
        } else {
            0..0
        };
        let heard = (0..round.own).rev().chain(later);
        let sources = (heard.clone())
            .map(|part| team.rank(round.sources[part - usize::from(part > round.own)]));
        let targets = (round.targets.iter()).filter(|target| needs_total || **target > team.own);
        // SAFETY: the caller has promised one length on all members. A member is a target of exactly the sources that it lists (I9).
        unsafe {
            folding.comm.exchange(
                targets.map(|target| (team.rank(*target), &*total)),
                sources.zip(others.chunks_exact_mut(len)),
            )
        };

        for (part, other) in heard.zip(others.chunks_exact(len)) {
            let is_earlier = part < round.own;
            // SAFETY: the caller has promised that all members have this folding's values, and the part's
            // representative has sent all of its total.
            let fold_into = |values: &mut Bytes| unsafe { folding.fold(values, other, is_earlier) };
            if needs_total {
                fold_into(total);
            }
            if is_earlier {
                if mem::replace(&mut has_result, true) {
                    fold_into(values)
                } else {
                    values.copy_from_slice(other)
                }
            }
        }
    }
}

//! The tags on which halos receive. No two live halos of a rank have the same one on a channel.
//!
//! A halo that all ranks make together gets the next even tag, which is therefore the same on all. Only neighbours
//! take part in `expand`, so there each rank takes an odd tag of its own, and tells its neighbours. Tags 0 to 2 are
//! not for halos. Nothing here calls MPI.

use mpi::Tag;
use std::collections::BTreeSet;

#[derive(Default)]
pub(super) struct Tags {
    /// How many even tags have been handed out. `own` counts the odd ones.
    shared: u64,
    own: u64,
    /// The odd tags that are in use.
    taken: BTreeSet<Tag>,
}

impl Tags {
    /// The next even tag, or `None` past the `highest`. No even tag is used twice, as ranks drop their halos at
    /// different times.
    pub(super) fn next_shared(&mut self, highest: Tag) -> Option<Tag> {
        self.shared += 1;
        Tag::try_from(2 + 2 * self.shared)
            .ok()
            .filter(|tag| *tag <= highest)
    }

    /// The next odd tag that is free. The search wraps round, so that a tag is used again as late as possible.
    pub(super) fn next_own(&mut self, highest: Tag) -> Option<Tag> {
        let count = (highest as u64 - 1) / 2;
        while (self.taken.len() as u64) < count {
            let tag = 3 + 2 * (self.own % count) as Tag;
            self.own += 1;
            if self.taken.insert(tag) {
                return Some(tag);
            }
        }
        None
    }

    pub(super) fn give_back(&mut self, tag: Tag) {
        self.taken.remove(&tag);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::iter::from_fn;

    #[test]
    fn no_tag_is_too_high_or_in_use() {
        let mut tags = Tags::default();
        assert!(from_fn(|| tags.next_shared(9)).eq([4, 6, 8]));
        assert!(from_fn(|| tags.next_own(9)).eq([3, 5, 7, 9]));
        [7, 4].into_iter().for_each(|tag| tags.give_back(tag));
        assert_eq!(tags.next_shared(9), None);
        assert!(from_fn(|| tags.next_own(9)).eq([7]));
    }
}

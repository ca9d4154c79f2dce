//! From a halo of items to the halo of their elements.

use super::indices::Indices;
use super::item_codec::Fields;
use super::label::{Label, WHAT};
use super::neighbours::{Neighbour, Neighbours};
use crate::check::agreement::NO_COMMUNICATOR;
use crate::check::error::{Error, ErrorKind};
use crate::layout::runs::AllFields;
use crate::sys::active::Active;
use crate::sys::mailbox::Address;
use crate::sys::outstanding::Origin;

impl Neighbours {
    /// Collective. Gives the links of the elements, and the length of each ghost.
    pub(crate) fn expand(
        &mut self,
        active: &Active,
        lens: impl Iterator<Item = usize>,
    ) -> Result<(Self, Vec<usize>), Error> {
        let lens = self.guard(active.site, || {
            Vec::from_iter(lens.take(self.lens[0].saturating_add(1)))
        });
        let label = Label::of_expansion(self.address.as_ref().map_or(0, Address::next_expanded));
        let (mut ghost_lens, mut codec) = (vec![0; self.lens[1]], Fields::<usize, AllFields>::NEW);
        let outcome = self.exchange(active, label, (&lens, &mut ghost_lens), &mut codec);
        // After any other error, the ranks that are not concerned go on to take the next address.
        outcome.clone().or_else(|error| match error.kind() {
            ErrorKind::MethodMismatch => Err(error),
            _ => Ok(()),
        })?;
        let error = |kind, problem: &str| {
            Error::new(kind, format!("{WHAT}: in {}, {problem}", active.site))
        };
        let address = self
            .address
            .as_ref()
            .map(|address| address.expanded(active));
        let address = address.map(|found| {
            found.ok_or_else(|| error(ErrorKind::TooManyCommunicators, NO_COMMUNICATOR))
        });
        outcome?;

        let Some(bounds) = bounds(&lens).zip(bounds(&ghost_lens)).map(<[_; 2]>::from) else {
            let problem = format!(
                "the lengths on rank {} add up to more than a slice can hold",
                self.rank
            );
            return Err(error(ErrorKind::TooManyItems, &problem));
        };
        let elements = |other: &Neighbour, end: usize| {
            Indices::from_iter(
                other.ends[end]
                    .iter()
                    .map(|item| bounds[end][item]..bounds[end][item + 1]),
            )
        };
        let list = self.list.iter().map(|other| Neighbour {
            ends: [0, 1].map(|end| elements(other, end)),
            ..*other
        });
        let totals = [0, 1].map(|end| bounds[end][self.lens[end]]);
        let expanded = Self::at(
            address.transpose()?,
            Origin::of(active),
            self.rank,
            list.collect(),
            totals,
        );
        Ok((expanded, ghost_lens))
    }
}

/// Where each item starts, and where the last ends.
fn bounds(lens: &[usize]) -> Option<Vec<usize>> {
    let mut end = 0_isize;
    [0].iter()
        .chain(lens)
        .map(|len| {
            end = end.checked_add_unsigned(*len)?;
            Some(end as usize)
        })
        .collect()
}

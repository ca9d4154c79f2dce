//! `migrate`, on point-to-point messages. The ranks must agree on the type.

use super::all_to_all::{Order, Parcels, Recipient};
use crate::check::call::Call;
use crate::check::error::Error;
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Any type with serde's `Serialize` and `DeserializeOwned`.
///
/// *Needs the feature `merge`.*
///
/// It is the bound of [`migrate`](crate::Collectives::migrate), and only exists to give a better error. In generic code,
/// serde's two traits imply it.
#[diagnostic::on_unimplemented(
    message = "`migrate` needs serde's `Serialize` and `Deserialize` for `{Self}`",
    label = "can't be moved by this method",
    note = "for plain items, which derive `Equivalence`, use `all_to_all_by`: it takes the same closure, and orders the result by source rank",
    note = "for items that own memory (`String`, `Vec`), add `#[derive(serde::Serialize, serde::Deserialize)]`"
)]
pub trait HasSerde: Serialize + DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> HasSerde for T {}

pub(crate) fn migrate<T: Serialize + DeserializeOwned>(
    call: Call<T>,
    items: &mut Vec<T>,
    mut destination: impl FnMut(&T) -> Rank,
) -> Result<(), Error> {
    call.guard(|| {
        let (mut parcels, mut leaving) = (Parcels::new(call.comm.len()), Vec::new());
        for (index, item) in items.iter().enumerate() {
            let rank = destination(item);
            if rank != call.comm.rank {
                parcels.add(index, rank, item);
                leaving.push(index);
            }
        }

        let mut arrivals = Vec::new();
        parcels.deliver(call, Order::ByRank, &mut arrivals)?;

        // Nothing has changed so far, and nothing can fail from here on.
        if let Some(&first) = leaving.first() {
            let (mut leaving, mut index) = (leaving.into_iter().peekable(), first);
            let leaves = |_: &mut T| {
                index += 1;
                leaving.next_if_eq(&(index - 1)).is_some()
            };
            items.extract_if(first.., leaves).for_each(drop);
        }
        items.append(&mut arrivals);
        Ok(())
    })
}

impl<T: Serialize + DeserializeOwned> Recipient for Vec<T> {
    type Item = T;

    fn expect(&mut self, counts: &[usize]) {
        self.reserve_exact(counts.iter().sum());
    }

    #[inline]
    fn accept(&mut self, _: Rank, item: T) {
        self.push(item);
    }
}

//! An all-to-all of serde items. A *parcel* is all that one rank has for another, and only ranks
//! that have one exchange messages.

use super::outbox::Outbox;
use super::schedules::outward;
use super::stream::problem;
use crate::check::call::Call;
use crate::check::counts::{destination_problem, swap_counts};
use crate::check::error::{Error, Problem};
use crate::format::decoder::Decoder;
use crate::format::encoder::Encoder;
use crate::format::fault::Fault;
use crate::format::read::decode;
use crate::format::reader::Source;
use crate::format::writer::Sink;
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The parcels that this rank sends.
pub(crate) struct Parcels {
    encoders: Vec<Option<Box<Encoder<'static>>>>,
    counts: Vec<usize>,
    problem: Option<Problem>,
}

/// The order in which parcels are opened.
#[derive(Clone, Copy)]
pub(crate) enum Order {
    ByRank,
    /// This rank's own parcel first, and then those of the ranks at each distance from it. Sent parcels are then
    /// freed as fast as others arrive.
    Outward,
}

/// What a parcel holds: values, or else [`MapEntry`]s.
pub(crate) trait Item: Sized {
    /// The type that an error names.
    type Named;

    fn read(decoder: &mut Decoder) -> Result<Self, Fault>;
}

impl<T: Serialize + DeserializeOwned> Item for T {
    type Named = T;

    #[inline]
    fn read(decoder: &mut Decoder) -> Result<T, Fault> {
        decoder.read()
    }
}

/// A key and its value. They are written one after the other, as a tuple's tags would make small entries longer
/// than they are in a map.
pub(crate) struct MapEntry<K, V>(pub(crate) K, pub(crate) V);

impl<K: Item, V: Item> Item for MapEntry<K, V> {
    type Named = (K, V);

    #[inline]
    fn read(decoder: &mut Decoder) -> Result<Self, Fault> {
        Ok(Self(K::read(decoder)?, V::read(decoder)?))
    }
}

/// Takes the items that arrive.
pub(crate) trait Recipient {
    type Item: Item;

    /// Called first, with the number of items that each rank sends.
    fn expect(&mut self, _counts: &[usize]) {}

    fn accept(&mut self, source: Rank, item: Self::Item);
}

impl Parcels {
    pub(crate) fn new(ranks: usize) -> Self {
        Self {
            encoders: (0..ranks).map(|_| None).collect(),
            counts: vec![0; ranks],
            problem: None,
        }
    }

    /// Encodes this rank's `number`th item for the rank `to`. Nothing is encoded after a problem.
    #[inline]
    pub(crate) fn add<T: Serialize>(&mut self, number: usize, to: Rank, item: &T) {
        self.encode::<T>(number, to, |encoder| encoder.write(item));
    }

    /// As [`Self::add`], for a [`MapEntry`].
    #[inline]
    pub(crate) fn add_entry<K: Serialize, V: Serialize>(
        &mut self,
        number: usize,
        to: Rank,
        key: &K,
        value: &V,
    ) {
        self.encode::<(K, V)>(number, to, |encoder| {
            encoder.write(key).and_then(|()| encoder.write(value))
        });
    }

    #[inline]
    fn encode<Named>(
        &mut self,
        number: usize,
        to: Rank,
        write: impl FnOnce(&mut Encoder) -> Result<(), Fault>,
    ) {
        if self.problem.is_none() {
            self.problem = destination_problem(number, to, self.counts.len()).or_else(|| {
                self.counts[to as usize] += 1;
                let encoder = self.encoders[to as usize]
                    .get_or_insert_with(|| Box::new(Encoder::new(Sink::Keep(Vec::new()))));
                problem::<Named>("encode", &write(encoder).err()?)
            });
        }
    }

    /// Checks the call, sends the parcels, and gives the `recipient` the items that arrive. An error reaches every
    /// rank, and the recipient may have been given some items before it.
    pub(crate) fn deliver<T, I: Item>(
        mut self,
        call: Call<T>,
        order: Order,
        recipient: &mut impl Recipient<Item = I>,
    ) -> Result<(), Error> {
        let comm = call.comm;
        let (mut agreed, counts) = swap_counts(call, &self.counts, self.problem)?;
        let mut first_problem = None;
        Outbox::with(agreed.access.pieces(), |outbox| {
            for rank in comm.in_turn() {
                let encoder = self.encoders[rank as usize].take();
                if let Some(pieces) = encoder.map(|encoder| encoder.finish(true)) {
                    comm.active.count_bytes(pieces.iter().map(Vec::len).sum());
                    outbox.push(rank, pieces);
                }
            }

            recipient.expect(&counts);
            let mut open_parcel = |outbox: &mut Outbox, source: Rank| {
                let count = counts[source as usize];
                if count > 0 {
                    let pieces: Source = &mut |piece| outbox.receive(source, piece);
                    let outcome = decode(pieces, |decoder| {
                        (0..count).try_for_each(|_| {
                            let item = I::read(decoder)?;
                            decoder
                                .deepest()
                                .with_room(|| recipient.accept(source, item));
                            Ok(())
                        })
                    });
                    first_problem = first_problem
                        .take()
                        .or_else(|| problem::<I::Named>("decode", &outcome.err()?));
                }
            };
            match order {
                Order::ByRank => (0..comm.size).for_each(|source| open_parcel(outbox, source)),
                Order::Outward => {
                    for pair in outward(comm.rank, comm.size) {
                        pair.into_iter()
                            .flatten()
                            .for_each(|source| open_parcel(outbox, source));
                        pair.into_iter()
                            .flatten()
                            .for_each(|rank| outbox.finish(rank));
                    }
                }
            }
        });
        agreed.share(first_problem)
    }
}

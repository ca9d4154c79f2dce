//! `update_values`: the items for each neighbour go through serde.

use super::message::Kind;
use super::methods::Halo;
use super::neighbours::{End, Neighbour, Neighbours};
use crate::check::error::{Error, ErrorKind, Problem};
use crate::format::encoder::Encoder;
use crate::format::read::decode;
use crate::layout::bytes::Bytes;
use crate::packed::bytes::{bytes_of, initialised};
use crate::runtime::active::Active;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::any::type_name;
use std::mem;

impl Halo {
    /// Replaces each ghost by a copy of its owner, through serde. So items may own memory.
    ///
    /// *Needs the feature `merge`.*
    ///
    /// # Errors
    ///
    /// As for any exchange. A rank that can't encode an item gets an `Encoding` error, as do its
    /// neighbours. One that can't decode an item is the only one to get it.
    #[track_caller]
    pub fn update_values<T: Serialize + DeserializeOwned>(
        &mut self,
        owned: &[T],
        ghosts: &mut [T],
    ) -> Result<(), Error> {
        self.0
            .update_values(&Active::enter("`update_values`"), owned, ghosts)
    }
}

impl Neighbours {
    /// Replaces the `ghosts` by copies of their owners, once all have been decoded.
    fn update_values<T: Serialize + DeserializeOwned>(
        &self,
        active: &Active,
        owned: &[T],
        ghosts: &mut [T],
    ) -> Result<(), Error> {
        let (call, name) = (self.call::<T>(active).erase(), type_name::<T>());
        let encode = |other: &Neighbour| {
            let mut encoder = Encoder::unbroken(Vec::new());
            for index in other.owned.iter() {
                encoder.write(&owned[index]).map_err(|fault| {
                    let text = format!("could not encode its item {index}, a `{name}`: {fault}");
                    Problem::new(ErrorKind::Encoding, text)
                })?;
            }
            Ok(encoder.finish(true).pop().unwrap_or_default())
        };
        let length_problem = (self.length_problem(End::Owned, owned.len()))
            .or_else(|| self.length_problem(End::Ghosts, ghosts.len()));
        let encoded: Result<Vec<Vec<u8>>, Problem> = match length_problem {
            Some(problem) => Err(problem),
            None => self.guard(&call.comm, || self.list.iter().map(encode).collect()),
        };

        let sent = encoded.map_err(|problem| self.send_problem(call, problem))?;
        active.count_bytes(sent.iter().map(Vec::len).sum());
        let fill =
            |index: usize, payload: &mut Bytes| payload.copy_from_slice(bytes_of(&sent[index]));
        let (round, _) = self.exchange_payloads(call, |index| sent[index].len(), fill)?;

        let mut values = Vec::with_capacity(ghosts.len());
        for (other, peer) in self.list.iter().zip(&round.work.peers) {
            // SAFETY: the neighbour is in `update_values` too (I10), and has sent `u8`s.
            let mut bytes = unsafe { initialised(peer.payload(Kind::Items)) }.to_vec();
            let outcome = decode(&mut |piece| *piece = mem::take(&mut bytes), |decoder| {
                (0..other.ghosts.len)
                    .try_for_each(|_| decoder.read::<T>().map(|value| values.push(value)))
            });
            outcome.map_err(|fault| {
                let rank = call.comm.world_rank(other.rank).unwrap_or(other.rank);
                let text = format!("could not decode a `{name}` from rank {rank}: {fault}");
                Problem::new(ErrorKind::Encoding, text).at(active.site)
            })?;
        }
        let places = self.list.iter().flat_map(|other| other.ghosts.iter());
        places
            .zip(values)
            .for_each(|(index, value)| ghosts[index] = value);
        Ok(())
    }
}

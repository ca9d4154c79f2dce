//! `update_values`: the items for each neighbour go through serde, as one body.

use super::label::{self, Label, REFUSED, WHAT, Way};
use super::neighbours::{Neighbour, Neighbours};
use crate::check::error::{Error, ErrorKind};
use crate::format::encoder::Encoder;
use crate::format::read::decode;
use crate::layout::bytes::bytes_of;
use crate::sys::active::Active;
use crate::sys::mailbox::Sizes;
use crate::sys::outstanding::Outstanding;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::any::type_name;
use std::mem;

/// That of messages without items.
const CLASS: usize = 63;
/// The last byte of a body that holds an error's text. Otherwise it is 0.
const FAILED: u8 = 1;

impl Neighbours {
    /// Replaces the `ghosts` by copies of their owners, once all have been decoded.
    pub(crate) fn update_values<T: Serialize + DeserializeOwned>(
        &mut self,
        active: &Active,
        owned: &[T],
        ghosts: &mut [T],
    ) -> Result<(), Error> {
        let (rank, label) = (self.rank, Label::of::<T, ()>(Way::Values, 0));
        let failure = |problem: String| {
            format!(
                "{WHAT}: rank {rank} could not {problem}, in {}",
                active.site
            )
        };
        let fits = self.require_lens(active.site, Way::Values, [owned.len(), ghosts.len()]);
        let encode = |other: &Neighbour| {
            let mut encoder = Encoder::unbroken(Vec::new());
            for index in other.ends[0].iter().filter(|_| fits.is_ok()) {
                let problem =
                    |fault| format!("encode its item {index}, a `{}`: {fault}", type_name::<T>());
                encoder
                    .write(&owned[index])
                    .map_err(|fault| failure(problem(fault)))?;
            }
            let mut body = encoder.finish(true).pop().unwrap_or_default();
            body.push(0);
            Ok(body)
        };
        let encoded: Result<Vec<Vec<u8>>, String> =
            self.guard(active.site, || self.list.iter().map(encode).collect());
        let own_failure = encoded.as_ref().err().cloned();
        let mut sent = encoded
            .unwrap_or_else(|text| vec![[text.as_bytes(), &[FAILED]].concat(); self.list.len()]);
        active.count_bytes(sent.iter().map(Vec::len).sum());

        let mut mailbox = self.mailbox.get();
        let heading = label.heading(active, CLASS, if fits.is_ok() { 0 } else { REFUSED });
        let sizes = |_| Sizes {
            sent: 0,
            bodies: 1,
            most_received: 0,
        };
        mailbox.start(
            active,
            heading,
            || label.topic(active.site),
            sizes,
            |_, _| {},
        );
        let mut received = vec![Vec::new(); sent.len()];
        if let Some(address) = &self.address {
            let (comm, tag) = (address.channel.comm(active), mailbox.body_tag());
            let bodies = self.ranks().zip(&sent).filter(|(other, _)| *other != rank);
            comm.sending(
                tag,
                bodies.map(|(other, body)| (other, bytes_of(body))),
                || {
                    mailbox.await_messages(active);
                    // The bodies of another method are no encoded values, and are discarded.
                    if label::compare(&mailbox, rank, self.ranks()).is_ok() {
                        mailbox.claim_bodies();
                        for (other, body) in self
                            .ranks()
                            .zip(&mut received)
                            .filter(|(other, _)| *other != rank)
                        {
                            comm.receive(other, tag, body, true);
                        }
                    }
                    mailbox.advance(active, true);
                },
            );
        }
        fits.and_then(|()| label::compare(&mailbox, rank, self.ranks()))?;
        drop(mailbox);
        own_failure.map_or(Ok(()), |text| Err(Error::new(ErrorKind::Encoding, text)))?;
        if let Some(own) = self.ranks().position(|other| other == rank) {
            received[own] = mem::take(&mut sent[own]);
        }
        drop(sent);

        let mut values = Vec::with_capacity(ghosts.len());
        for (other, mut body) in self.list.iter().zip(received) {
            if body.pop() == Some(FAILED) {
                return Err(Error::new(
                    ErrorKind::Encoding,
                    String::from_utf8_lossy(&body).into_owned(),
                ));
            }
            decode(&mut |piece| *piece = mem::take(&mut body), |decoder| {
                (0..other.ends[1].len)
                    .try_for_each(|_| decoder.read::<T>().map(|value| values.push(value)))
            })
            .map_err(|fault| {
                let problem = format!(
                    "decode a `{}` from rank {}: {fault}",
                    type_name::<T>(),
                    other.rank
                );
                Error::new(ErrorKind::Encoding, failure(problem))
            })?;
        }
        let places = self.list.iter().flat_map(|other| other.ends[1].iter());
        places
            .zip(values)
            .for_each(|(index, value)| ghosts[index] = value);
        Ok(())
    }
}

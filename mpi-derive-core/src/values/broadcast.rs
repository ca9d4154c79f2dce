//! `broadcast_from`. The ranks must agree on the type and the root.
//!
//! A short value travels with the check. The pieces of a longer one go down a tree from the root.

use super::outbox::Outbox;
use super::schedules::downward;
use super::stream::ValueSoFar;
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::check::payload::LONGEST_LIST;
use crate::format::writer::Sink;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::mem;

pub(crate) fn broadcast<T: Serialize + DeserializeOwned>(
    call: Call<T>,
    value: Option<T>,
) -> Result<T, Error> {
    let value = call.guard(|| {
        if call.gets_result() {
            send(call, value)
        } else {
            drop(value);
            receive(call)
        }
    })?;
    Ok(value.expect("every rank has the value unless one has failed"))
}

fn send<T: Serialize + DeserializeOwned>(
    call: Call<T>,
    value: Option<T>,
) -> Result<Option<T>, Error> {
    let (comm, is_missing) = (call.comm, value.is_none());
    let mut own = ValueSoFar::new(value);
    if is_missing || comm.size == 1 {
        let missing = || Problem::new(ErrorKind::MissingValue, "is the root, but passes `None`");
        let (mut agreed, _) = call.agree_with_bytes(is_missing.then(missing), &[])?;
        own = Outbox::with(agreed.access.pieces(), |outbox| {
            own.checked_by_round_trip(outbox)
        });
        return own.conclude(&mut agreed, true);
    }
    // Only the first piece shows whether the value is short, so the check is made when that piece is ready.
    let (mut checked, children) = (None, downward(comm.rank, comm.size, comm.rank).1);
    own.encode(Sink::Pass(&mut |piece| {
        comm.active.count_bytes(piece.len());
        let offered = if piece.len() <= LONGEST_LIST {
            piece
        } else {
            &[]
        };
        if let Ok((agreed, carried)) =
            checked.get_or_insert_with(|| call.agree_with_bytes(None, offered))
            && mem::take(carried).is_empty()
        {
            Outbox::with(agreed.access.pieces(), |outbox| {
                outbox.pass(&children, piece)
            });
        }
    }));
    own.conclude(&mut checked.expect("there is always a last piece")?.0, true)
}

fn receive<T: Serialize + DeserializeOwned>(call: Call<T>) -> Result<Option<T>, Error> {
    let (mut agreed, mut carried) = call.agree_with_bytes(None, &[])?;
    let (parent, children) = downward(call.comm.rank, call.comm.size, call.root.unwrap_or(0));
    let value = if carried.is_empty() {
        Outbox::with(agreed.access.pieces(), |outbox| {
            ValueSoFar::receive(outbox, parent, &children)
        })
    } else {
        ValueSoFar::decode(&mut |piece| *piece = mem::take(&mut carried))
    };
    value.conclude(&mut agreed, true)
}

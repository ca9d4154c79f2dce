//! One serde value as one message, between two ranks on the user's own communicator.
//!
//! With a single message, senders and threads can't interleave, and wildcards work. It is [`MAGIC`], its
//! length, the sender's [`Identity`] and the value, or else no identity and the sender's error.
//!
//! Past 1 GiB it is cut all the same, so threads take turns to start a send, and to receive.

use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::check::identity::Identity;
use crate::check::mismatch::TYPE;
use crate::format::encoder::Encoder;
use crate::format::read::decode;
use crate::layout::bytes::WORD;
use crate::sys::comm::Comm;
use crate::sys::owned::Owned;
use crate::sys::request::LONGEST_MESSAGE;
use crate::sys::state::lock;
use bytemuck::Zeroable;
use mpi::point_to_point::Status;
use mpi::{Rank, Tag};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::any::type_name;
use std::mem;
use std::sync::Mutex;

/// Tells our messages from any others.
const MAGIC: &[u8] = b"\x8fmpi-derive\x03";

/// The identity goes after its length, and without the zeros at its end, as MPI only buffers short messages.
fn heading(identity: &Identity) -> Vec<u8> {
    let bytes = bytemuck::bytes_of(identity);
    let len = bytes
        .iter()
        .rposition(|byte| *byte != 0)
        .map_or(0, |last| last + 1);
    [
        MAGIC,
        &[0; WORD],
        &(len as u16).to_ne_bytes(),
        &bytes[..len],
    ]
    .concat()
}

/// The identity in a `message`, if it has one, and where the rest starts. `None` if it is not ours.
fn parse(message: &[u8]) -> Option<(Option<Identity>, usize)> {
    let (len, rest) = message
        .strip_prefix(MAGIC)?
        .get(WORD..)?
        .split_first_chunk()?;
    let (bytes, rest) = rest.split_at_checked(u16::from_ne_bytes(*len).into())?;
    let mut identity = Identity::zeroed();
    (bytemuck::bytes_of_mut(&mut identity).get_mut(..bytes.len())?).copy_from_slice(bytes);
    Some((
        (!bytes.is_empty()).then_some(identity),
        message.len() - rest.len(),
    ))
}

/// The message for `value`. If that can't be encoded, it holds the error instead.
pub(crate) fn write<T: Serialize>(call: Call<T>, value: &T) -> (Vec<u8>, Result<(), Error>) {
    let mut encoder = Encoder::unbroken(heading(&Identity::of(&call.erase())));
    let Err(fault) = call.comm.guard(|| encoder.write(value)) else {
        return (encoder.finish(true).pop().unwrap_or_default(), Ok(()));
    };
    let text = format!("could not encode a `{}`: {fault}", type_name::<T>());
    let (problem, site) = (
        Problem::new(ErrorKind::Encoding, text),
        call.comm.active.site,
    );
    let message = [heading(&Identity::zeroed()), problem.to_bytes(site)].concat();
    (message, Err(problem.at(site)))
}

/// The value in a message from the rank `source`, which may be any bytes.
pub(crate) fn read<T: DeserializeOwned>(
    call: Call<T>,
    source: Rank,
    mut message: Vec<u8>,
) -> Result<T, Error> {
    let Some((sender, start)) = parse(&message) else {
        let (len, rank) = (
            message.len(),
            call.comm.world_rank(source).unwrap_or(source),
        );
        let problem = format!(
            "the {len} bytes from rank {rank} did not come from `send_value`; give other messages another tag"
        );
        return Err(call.error(ErrorKind::TypeMismatch, problem));
    };
    let sender = sender.ok_or_else(|| Error::from_bytes(&message[start..]))?;
    if sender.of_type != call.digest_of_type() {
        return Err(TYPE.explain(&[sender, Identity::of(&call.erase())]));
    }
    message.drain(..start);
    let value = decode(&mut |piece| *piece = mem::take(&mut message), |decoder| {
        decoder.read_only()
    });
    value.map_err(|fault| {
        let (name, rank) = (type_name::<T>(), sender.rank);
        let text = format!("could not decode the `{name}` from rank {rank}: {fault}");
        Problem::new(ErrorKind::Encoding, text).at(call.comm.active.site)
    })
}

/// Starts to send a `message` from [`write()`].
pub(crate) fn send(comm: &Comm, to: Rank, tag: Tag, mut message: Vec<u8>) -> Owned<Vec<u8>> {
    static TURN: Mutex<()> = Mutex::new(());
    let len = (message.len() as u64).to_ne_bytes();
    message[MAGIC.len()..][..WORD].copy_from_slice(&len);
    let _turn = lock(&TURN);
    Owned::sending(comm, to, tag, message)
}

/// The next message, if it has begun to arrive.
pub(crate) fn try_receive(comm: &Comm, from: Rank, tag: Tag) -> Option<(Vec<u8>, Status)> {
    static TURN: Mutex<()> = Mutex::new(());
    let (_turn, mut message) = (lock(&TURN), Vec::new());
    let status = comm.try_receive(from, tag, &mut message, 0)?;
    let stated = message.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk);
    if let Some(&len) = stated.filter(|_| message.len() == LONGEST_MESSAGE) {
        comm.active.wait(|| {
            let end = message.len();
            let is_whole = end as u64 >= u64::from_ne_bytes(len);
            if !is_whole {
                comm.try_receive(status.source_rank(), status.tag(), &mut message, end);
            }
            is_whole
        });
    }
    Some((message, status))
}

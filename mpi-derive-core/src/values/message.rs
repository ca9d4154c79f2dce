//! One serde value as one message, between two ranks on the user's own communicator.
//!
//! As a value is a single message, those of different senders and threads can't interleave, and wildcards work. A
//! message is [`MAGIC`], a [`Stamp`], the sender's [`Identity`] and the value. If the value could not be encoded,
//! the identity is empty, and the sender's error follows.
//!
//! A value of more than 1 GiB is cut into several messages all the same. So threads take turns to start a send, and
//! to receive.

use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::check::header::HEADER;
use crate::check::identity::Identity;
use crate::check::mismatch::TYPE;
use crate::format::encoder::Encoder;
use crate::format::read::decode;
use crate::runtime::active::Active;
use crate::runtime::background::work::Work;
use crate::runtime::comm::Comm;
use crate::runtime::for_values::counts::{Recent, need_of_receive};
use crate::runtime::for_values::order;
use crate::runtime::ledger::{self, ANY_TAG, Kind, Series, Tally, fold};
use crate::runtime::owned::Owned;
use crate::runtime::request::{LONGEST_MESSAGE, ToTest};
use crate::sys::state::lock;
use bytemuck::{Pod, Zeroable};
use mpi::point_to_point::Status;
use mpi::{Rank, Tag};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::any::type_name;
use std::mem;
use std::sync::Mutex;

/// Tells our messages from any others.
const MAGIC: &[u8] = b"\x8fmpi-derive\x04";
/// Every MPI sends a message of up to this many bytes without waiting for its receive.
const ALWAYS_BUFFERED: usize = 1 << 10;
/// By default, only Intel MPI sends more bytes than this without waiting for the receive, and within a node it has no limit.
const MOST_BUFFERED: usize = 128 << 10;

/// The part of a message that is filled in when the send starts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Stamp {
    /// The bytes of the whole message.
    len: u64,
    /// The message's number in its series of the ledger, or 0 if it is not counted.
    number: u64,
    /// The sending rank, as the world numbers it.
    sender: Rank,
}

const STAMP: usize = size_of::<Stamp>();
/// Room for the heading and a short value, which saves the encoder from growing the buffer.
const FIRST_CAPACITY: usize = 512;

/// The start of a message, up to its value. The identity follows its own length. To keep the message short enough
/// for MPI to buffer, it leaves out the identity's header, which only checks read, and the zeros at its end.
fn heading(identity: &Identity) -> Vec<u8> {
    let bytes = &bytemuck::bytes_of(identity)[HEADER..];
    // The zeros are skipped a word at a time, as a search byte by byte would show in the time of a short send.
    let words: &[u64] = bytemuck::cast_slice(bytes);
    let words = &words[..words
        .iter()
        .rposition(|word| *word != 0)
        .map_or(0, |last| last + 1)];
    let last = bytes[..size_of_val(words)]
        .iter()
        .rposition(|byte| *byte != 0);
    let len = last.map_or(0, |last| last + 1);
    let mut heading = Vec::with_capacity(FIRST_CAPACITY);
    for part in [
        MAGIC,
        &[0; STAMP],
        &(len as u16).to_ne_bytes(),
        &bytes[..len],
    ] {
        heading.extend_from_slice(part);
    }
    heading
}

/// The identity in a `message`, if it has one, and the offset of what follows. `None` if the message did not come
/// from `send_value`.
fn parse(message: &[u8]) -> Option<(Option<Identity>, usize)> {
    let (len, rest) = message
        .strip_prefix(MAGIC)?
        .get(STAMP..)?
        .split_first_chunk()?;
    let (bytes, rest) = rest.split_at_checked(u16::from_ne_bytes(*len).into())?;
    let mut identity = Identity::zeroed();
    (bytemuck::bytes_of_mut(&mut identity)[HEADER..].get_mut(..bytes.len())?)
        .copy_from_slice(bytes);
    Some((
        (!bytes.is_empty()).then_some(identity),
        message.len() - rest.len(),
    ))
}

/// The message for `value`, and whether encoding has succeeded. If not, the message holds the error instead.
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
pub(crate) fn read<T: Serialize + DeserializeOwned>(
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

/// The series of the values on `comm` with this `tag`, to and from the world's rank `peer`.
#[inline]
fn series(comm: &Comm, peer: Rank, tag: Tag) -> Series {
    Series {
        kind: Kind::Values,
        comm: comm.name_for_values(),
        party: peer as u64,
        tag: fold(tag as u64),
    }
}

/// A message on its way.
pub(crate) struct Outgoing {
    /// The message's id on the list of sends, which gives its age.
    pub(crate) id: u64,
    bytes: Owned<Vec<u8>>,
    /// The tally of the message's series. It counts nothing if the send never waits for its receive.
    tally: Tally,
    number: u64,
    may_be_buffered: bool,
}

impl Outgoing {
    /// Starts to send a `message` from [`write()`].
    pub(crate) fn start(comm: &Comm, to: Rank, tag: Tag, mut message: Vec<u8>) -> Self {
        static TURN: Mutex<Recent> = Mutex::new(Recent::NONE);
        let id = order::before_send(comm.active);
        let (len, sender) = (message.len(), comm.active.library.world_rank);
        let receiver = ledger::is_counting().then(|| comm.world_rank(to)).flatten();
        let mut turn = lock(&TURN);
        let tally = receiver.map_or(Tally::default(), |it| turn.tally(series(comm, it, tag)));
        let number = tally.start();
        let stamp = Stamp {
            len: len as u64,
            number,
            sender,
        };
        message[MAGIC.len()..][..STAMP].copy_from_slice(bytemuck::bytes_of(&stamp));
        let mut bytes = Owned::sending(comm, to, tag, message);
        order::after_send(comm.active, id, &mut bytes);
        // No network can hold up a message from a rank to itself.
        let travels = receiver != Some(sender);
        Self {
            id,
            bytes,
            tally: if travels && len <= ALWAYS_BUFFERED {
                Tally::default()
            } else {
                tally
            },
            number,
            may_be_buffered: travels && (len <= MOST_BUFFERED || comm.active.library.is_intel),
        }
    }
}

impl Work for Outgoing {
    #[inline]
    fn is_done(&mut self, active: &Active) -> bool {
        let is_done = Work::is_done(&mut self.bytes, active);
        if !is_done {
            self.describe_wait(active);
        }
        is_done
    }

    fn describe_wait(&self, active: &Active) {
        active.describe_wait(|waiting_for| {
            waiting_for.add((self.tally).need_of_send(active.library.world_rank, self.number));
            waiting_for.may_be_buffered |= self.may_be_buffered;
        });
    }

    fn first_requests(&mut self) -> Option<ToTest<'_>> {
        Some(self.bytes.requests())
    }
}

/// Receives the next message from this source and tag, if it has begun to arrive.
pub(crate) fn try_receive(comm: &Comm, from: Rank, tag: Tag) -> Option<(Vec<u8>, Status)> {
    static TURN: Mutex<Recent> = Mutex::new(Recent::NONE);
    let (mut turn, mut message) = (lock(&TURN), Vec::new());
    let Some(status) = comm.try_receive(from, tag, &mut message, 0) else {
        comm.active.describe_wait(|waiting_for| {
            let tag = if tag < 0 { ANY_TAG } else { fold(tag as u64) };
            let (own, source) = (comm.active.library.world_rank, comm.world_rank(from));
            let need = need_of_receive(own, source, comm.name_for_values(), tag);
            waiting_for.needs.push(need);
        });
        return None;
    };
    let stamp = message
        .strip_prefix(MAGIC)
        .and_then(|rest| rest.get(..STAMP));
    let Some(stamp) = stamp.map(bytemuck::pod_read_unaligned::<Stamp>) else {
        return Some((message, status));
    };
    if message.len() == LONGEST_MESSAGE {
        comm.active.wait(|| {
            let end = message.len();
            let is_whole = end as u64 >= stamp.len;
            if !is_whole {
                comm.active
                    .describe_wait(|waiting_for| waiting_for.may_end = true);
                comm.try_receive(status.source_rank(), status.tag(), &mut message, end);
            }
            is_whole
        });
    }
    if stamp.number > 0 {
        turn.tally(series(comm, stamp.sender, status.tag()))
            .receive(stamp.number);
    }
    Some((message, status))
}

//! One serde value as one message, between two ranks on the user's own communicator.
//!
//! With a single message, senders and threads can't interleave, and wildcards work. It starts with
//! [`MAGIC`], the fingerprint of the type, and a line with the sender's site and the type's name, or else its error.

use crate::check::error::{Error, ErrorKind};
use crate::format::encoder::Encoder;
use crate::format::read::decode;
use crate::layout::fingerprint::fingerprint;
use crate::sys::comm::Comm;
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::any::type_name;
use std::mem;

/// Tells our messages from any others.
const MAGIC: &[u8] = b"\x8fmpi-derive\x02";
/// In place of the fingerprint, if the sender has no value.
const NO_VALUE: u64 = 0;
/// Ends the line. UTF-8 never has this byte.
const END_OF_LINE: u8 = 0xff;

fn heading(fingerprint: u64, line: &str) -> Vec<u8> {
    [
        MAGIC,
        &fingerprint.to_le_bytes(),
        line.as_bytes(),
        &[END_OF_LINE],
    ]
    .concat()
}

/// The message for `value`. If that can't be encoded, it holds the error instead.
pub(crate) fn write<T: Serialize>(comm: &Comm, value: &T) -> (Vec<u8>, Result<(), Error>) {
    let (sender, site) = (comm.rank, comm.active.site);
    let mut encoder = Encoder::unbroken(heading(
        fingerprint::<T>(),
        &format!("{site}\n{}", type_name::<T>()),
    ));
    match encoder.write(value) {
        Ok(()) => (encoder.finish(true).pop().unwrap_or_default(), Ok(())),
        Err(fault) => {
            let text = format!(
                "{}: rank {sender} could not encode a `{}`: {fault}",
                site.what,
                type_name::<T>()
            );
            (
                heading(NO_VALUE, &text),
                Err(Error::new(ErrorKind::Encoding, text)),
            )
        }
    }
}

/// The value in a message from the rank `sender`, which may be any bytes.
pub(crate) fn read<T: Serialize + DeserializeOwned>(
    comm: &Comm,
    sender: Rank,
    mut message: Vec<u8>,
) -> Result<T, Error> {
    let (rank, site) = (comm.rank, comm.active.site);
    let error = |kind, problem: String| Err(Error::new(kind, format!("{}: {problem}", site.what)));
    let parts = message
        .strip_prefix(MAGIC)
        .and_then(<[u8]>::split_first_chunk)
        .and_then(|(word, rest)| {
            let line = &rest[..rest.iter().position(|byte| *byte == END_OF_LINE)?];
            Some((
                u64::from_le_bytes(*word),
                str::from_utf8(line).ok()?,
                rest.len() - line.len() - 1,
            ))
        });
    let expected = type_name::<T>();
    match parts {
        None => error(
            ErrorKind::TypeMismatch,
            format!(
                "the {} bytes from rank {sender} did not come from `send_value`, but met {site}; give other messages another tag",
                message.len()
            ),
        ),
        Some((NO_VALUE, text, _)) => Err(Error::new(ErrorKind::Encoding, text.to_owned())),
        Some((word, line, _)) if word != fingerprint::<T>() => {
            let (origin, name) = line.rsplit_once('\n').unwrap_or_default();
            error(
                ErrorKind::TypeMismatch,
                format!(
                    "rank {sender} sent a `{name}`, not a `{expected}`; they called {origin} (rank {sender}), {site} (rank {rank}); \
                 both ranks must name the same type, and run the same build"
                ),
            )
        }
        Some((_, _, len)) => {
            message.drain(..message.len() - len);
            decode(&mut |piece| *piece = mem::take(&mut message), |decoder| {
                decoder.read_only()
            })
            .or_else(|fault| {
                error(
                    ErrorKind::Encoding,
                    format!("could not decode the `{expected}` from rank {sender}: {fault}"),
                )
            })
        }
    }
}

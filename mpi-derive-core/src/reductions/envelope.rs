//! The first message of a non-blocking reduction: a header, a [`Caller`], and room for a few values.
//!
//! The caller is the lowest rank so far. Once ranks disagree, the values give way to a second caller,
//! which differs from the first, so that every rank can name the same two sites.

use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, ONE_SITE};
use crate::check::header::{HEADER, Header};
use crate::layout::bytes::{Buffer, Bytes, WORD, bytes_of, read_word};
use crate::layout::fingerprint::mix;
use std::array;

/// The most bytes of values.
pub(super) const ROOM: usize = 240;
/// Where they start.
pub(super) const VALUES: usize = HEADER + size_of::<Caller>();
pub(super) const SIZE: usize = VALUES + ROOM;

/// The note of a rank that has started a batch.
pub(super) const HAS_BATCH: u8 = 16;
/// The note of a batch's own headers, after which there is no caller.
pub(super) const IS_BATCH: u8 = 32;

/// How much of a file's path travels, from its end.
const PATH: usize = 10 * WORD;

/// A rank's digest and compared site; its type; its method and rank; its line; and its file.
#[derive(Clone, Copy)]
struct Caller([u64; 5 + PATH / WORD]);

impl Caller {
    fn of(call: &Call, header: Header) -> Self {
        let (location, mut words) = (call.comm.active.site.location, [0; 5 + PATH / WORD]);
        let method_and_rank =
            u64::from(!call.comm.active.site.what.ends_with("vec`")) << 32 | call.comm.rank as u64;
        words[..5].copy_from_slice(&[
            header.digest,
            header.site.into(),
            mix(call.fingerprint, call.shape),
            method_and_rank,
            location.line().into(),
        ]);
        let path = location.file().as_bytes();
        let end = &path[path.len().saturating_sub(PATH)..];
        bytemuck::cast_slice_mut(&mut words[5..])[..end.len()].copy_from_slice(end);
        Self(words)
    }

    /// # Safety
    ///
    /// `bytes` must start with a caller.
    unsafe fn read(bytes: &Bytes) -> Self {
        // SAFETY: the caller's promise.
        Self(array::from_fn(|index| unsafe { read_word(bytes, index) }))
    }

    fn describe(&self) -> String {
        let [_, _, _, method_and_rank, line, path @ ..] = &self.0;
        let is_of_one = method_and_rank >> 32 == 1;
        let method = if is_of_one {
            "`immediate_all_reduce`"
        } else {
            "`immediate_all_reduce_vec`"
        };
        let path = String::from_utf8_lossy(bytemuck::cast_slice(path));
        format!(
            "{} at {}:{line} (rank {})",
            method,
            path.trim_end_matches('\0'),
            *method_and_rank as u32
        )
    }
}

/// An envelope whose values are still to be written.
pub(super) fn new(call: &Call, header: Header) -> Buffer {
    let mut envelope = Buffer::new(SIZE);
    let bytes = envelope.get_mut();
    header.write(bytes);
    bytes[HEADER..VALUES].copy_from_slice(bytes_of(&Caller::of(call, header).0));
    bytes[VALUES..].copy_from_slice(bytes_of(&[0_u8; ROOM]));
    envelope
}

/// Joins two messages into the later one, but for their values. Gives the header.
///
/// # Safety
///
/// Each must be an envelope, or the start of a batch.
pub(super) unsafe fn join(earlier: &Bytes, later: &mut Bytes) -> Header {
    // SAFETY: the caller's promise, and the note tells the two apart.
    unsafe {
        let (first, second) = (Header::read(earlier), Header::read(later));
        let joined = first.join(second);
        joined.write(later);
        if joined.notes & IS_BATCH != 0 {
            return joined;
        } else if first.is_mismatch() {
            later[VALUES..].copy_from_slice(&earlier[VALUES..]);
        } else if joined.is_mismatch()
            && (!second.is_mismatch()
                || Caller::read(&earlier[HEADER..]).0[..2] != Caller::read(&later[HEADER..]).0[..2])
        {
            later.copy_within(HEADER..VALUES, VALUES);
        }
        later[HEADER..VALUES].copy_from_slice(&earlier[HEADER..VALUES]);
        joined
    }
}

/// The error of ranks that disagree.
///
/// # Safety
///
/// `envelope` must be the join of all ranks' envelopes, and its header a mismatch.
#[cold]
pub(super) unsafe fn explain(envelope: &Bytes) -> Error {
    // SAFETY: the caller's promise.
    let [first, second] = [HEADER, VALUES].map(|start| unsafe { Caller::read(&envelope[start..]) });
    let (kind, aspect) = if first.0[2] != second.0[2] {
        (ErrorKind::TypeMismatch, "type")
    } else if first.0[3] >> 32 != second.0[3] >> 32 {
        (ErrorKind::MethodMismatch, "method")
    } else if first.0[0] != second.0[0] {
        (ErrorKind::LengthMismatch, "length")
    } else {
        (ErrorKind::SiteMismatch, "line or column")
    };
    let advice = match kind {
        ErrorKind::SiteMismatch => ONE_SITE,
        _ => "every rank must start the same reductions in the same order",
    };
    let (first, second) = (first.describe(), second.describe());
    Error::new(
        kind,
        format!("the ranks disagree on the {aspect}: they called {first}, {second}; {advice}"),
    )
}

//! A rank's call in plain bytes that any message can carry. It has all that we need to explain a mismatch.

use super::call::Call;
use super::header::Header;
use crate::runtime::listing::list;
use bytemuck::{Pod, Zeroable};
use mpi::Rank;
use std::borrow::Cow;

/// The bytes for all the texts. If they don't fit, a path loses its start, and the name of a type its end.
const TEXT: usize = 384;
const LONGEST_PATH: usize = 128;
/// Follows each text. UTF-8 never has this byte.
const END: u8 = 0xff;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Identity {
    pub(crate) header: Header,
    /// A digest of the type and its fields.
    pub(crate) of_type: u64,
    /// A digest of the counts.
    pub(super) counts: u64,
    pub(super) len: u64,
    pub(super) root: Rank,
    /// The calling rank, as the world numbers it.
    pub(crate) rank: Rank,
    pub(super) line: u32,
    pub(super) column: u32,
    /// The bytes of each [`Text`] in the enum's order, and then zeros.
    text: [u8; TEXT],
}

#[derive(Clone, Copy)]
pub(super) enum Text {
    Method,
    File,
    Counts,
    View,
    Type,
}

impl Identity {
    pub(crate) fn of(call: &Call) -> Self {
        let (active, site) = (call.comm.active, call.comm.active.site);
        let path = site.location.file().as_bytes();
        let counts = list(call.counts.iter().map(usize::to_string));
        let texts = [
            site.what.as_bytes(),
            &path[path.len().saturating_sub(LONGEST_PATH)..],
            counts.as_bytes(),
            call.view_name.map_or("", |name| name()).as_bytes(),
            (call.type_name)().as_bytes(),
        ];
        let mut text = [0; TEXT];
        let mut room = &mut text[..];
        for part in texts.into_iter().flat_map(|part| [part, &[END]]) {
            // This writes as much as fits.
            _ = std::io::Write::write(&mut room, part);
        }
        Self {
            header: Header::of(call),
            of_type: call.digest_of_type(),
            counts: call.digest_of_counts(),
            len: call.len as u64,
            root: call.root.unwrap_or(0),
            rank: active.library.world_rank,
            line: site.location.line(),
            column: site.location.column(),
            text,
        }
    }

    pub(super) fn text(&self, which: Text) -> Cow<'_, str> {
        let mut texts = self.text.split(|byte| *byte == END);
        String::from_utf8_lossy(texts.nth(which as usize).unwrap_or_default())
    }

    /// The call's site, in the words of a [`Site`](crate::sys::site::Site).
    pub(crate) fn site(&self) -> String {
        let (method, file) = (self.text(Text::Method), self.text(Text::File));
        format!("{method} at {file}:{}", self.line)
    }
}

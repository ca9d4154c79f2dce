//! What an exchange says of itself, and the error of two neighbours that say different things.

use super::item_codec::Codec;
use crate::check::error::{Error, ErrorKind};
use crate::layout::fingerprint::{digest, fingerprint};
use crate::layout::plain::Matched;
use crate::layout::wire::Wire;
use crate::sys::active::Active;
use crate::sys::mailbox::{Heading, Mailbox, Received};
use crate::sys::site::Site;
use mpi::Rank;
use std::any::type_name;

pub(super) const WHAT: &str = "a halo's exchange";

/// The note of a rank whose slice has the wrong length, and whose message holds no items.
pub(super) const REFUSED: u8 = 1;
/// The note of a rank that wants sites compared.
const COMPARES_SITES: u8 = 2;

/// The methods. `update_view` counts as `update`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Way {
    Update,
    Forward,
    Reduce,
    Backward,
    Expand,
    #[cfg(feature = "merge")]
    Values,
}

impl Way {
    /// The end of a link that sends: 0 for the owner, and 1 for the ghost.
    #[inline]
    pub(super) fn sender(self) -> usize {
        usize::from(matches!(self, Self::Reduce | Self::Backward))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Label {
    pub(super) way: Way,
    /// The fingerprints of the type and the view, and the digest of the type's fields.
    words: [u64; 3],
    names: fn() -> [&'static str; 2],
}

impl Label {
    #[inline]
    pub(super) fn of<T, View>(way: Way, shape: u64) -> Self {
        Self {
            way,
            words: [fingerprint::<T>(), fingerprint::<View>(), shape],
            names: || [type_name::<T>(), type_name::<View>()],
        }
    }

    /// That of `expand`, whose new mailbox will have this number.
    pub(super) fn of_expansion(mailbox: usize) -> Self {
        Self {
            way: Way::Expand,
            words: [0, mailbox as u64, 0],
            names: || ["usize", "()"],
        }
    }

    #[inline]
    pub(crate) fn of_codec<C: Codec>(way: Way, _: &C) -> Self {
        Self::of::<C::Item, C::View>(way, const { <C::Item as Wire>::__SHAPE.digest() })
    }

    /// The mailbox's kind of message is the direction and a `class` below 64, which must bound its length.
    #[inline]
    pub(super) fn heading(self, active: &Active, class: usize, notes: u8) -> Heading {
        let notes = notes
            | if active.library.settings.check_sites {
                COMPARES_SITES
            } else {
                0
            };
        Heading {
            kind: self.way.sender() * 64 + class,
            label: digest([self.way as u64].into_iter().chain(self.words)),
            notes,
        }
    }

    /// One line each for the method, the type, the view and the site, and then words for people.
    #[cold]
    pub(super) fn topic(self, site: Site) -> String {
        let ([item, view, _], [item_name, view_name]) = (self.words, (self.names)());
        let view_name = if view_name == "()" {
            String::new()
        } else {
            format!(" through `{view_name}`")
        };
        format!(
            "{}\n{item:x}\n{view:x}\n{:x}\n{site} on `{item_name}`{view_name}",
            self.way as u8,
            site.digest()
        )
    }
}

/// An error unless all the `neighbours` of this `rank` have made its exchange, and sent their items.
#[inline]
pub(super) fn compare(
    mailbox: &Mailbox,
    rank: Rank,
    neighbours: impl Iterator<Item = Rank>,
) -> Result<Matched, Error> {
    let own = mailbox.own();
    for (index, other) in neighbours.enumerate() {
        let theirs = mailbox.received(index);
        let Heading { kind, label, notes } = theirs.heading;
        let compares_sites = notes & own.heading.notes & COMPARES_SITES != 0;
        // A topic holds its site, and is only sent once, so comparing those adds nothing to a message.
        if (kind, label, notes & REFUSED) != (own.heading.kind, own.heading.label, 0)
            || (compares_sites && theirs.topic != own.topic)
        {
            let mut both = [(rank, &own), (other, &theirs)];
            both.sort_by_key(|(rank, _)| *rank);
            return Err(explain(both, (other, &theirs)));
        }
    }
    // SAFETY: the labels cover the type.
    Ok(unsafe { Matched::assume() })
}

/// The error is the same on `both` ranks, unless the `other` has refused.
#[cold]
fn explain(both: [(Rank, &Received); 2], other: (Rank, &Received)) -> Error {
    let line = |message: &Received, index: usize| {
        message
            .topic
            .splitn(5, '\n')
            .nth(index)
            .unwrap_or_default()
            .to_owned()
    };
    if other.1.heading.notes & REFUSED != 0 {
        let (rank, call) = (other.0, line(other.1, 4));
        return Error::new(
            ErrorKind::LengthMismatch,
            format!(
                "{WHAT}: rank {rank} passes a slice whose length does not fit its halo, to {call}"
            ),
        );
    }
    let [(low, first), (high, second)] = both;
    let differs = |index: usize| line(first, index) != line(second, index);
    let expands = |message: &Received| line(message, 0) == (Way::Expand as u8).to_string();
    let aspects = (0..)
        .zip(["the method", "the type", "the view"])
        .filter(|(index, _)| differs(*index));
    let aspects = Vec::from_iter(aspects.map(|(_, aspect)| aspect)).join(" and ");
    let (kind, aspects) = if first.heading.kind / 64 != second.heading.kind / 64 {
        (ErrorKind::MethodMismatch, "the method and its direction")
    } else if expands(first) != expands(second) {
        (ErrorKind::MethodMismatch, "the method")
    } else if expands(first) && differs(2) {
        (
            ErrorKind::MethodMismatch,
            "how many halos they have expanded",
        )
    } else if (first.heading.kind, first.heading.label)
        != (second.heading.kind, second.heading.label)
    {
        (
            ErrorKind::TypeMismatch,
            if aspects.is_empty() {
                "the fields of the type, so their builds differ"
            } else {
                &aspects
            },
        )
    } else {
        (ErrorKind::SiteMismatch, "the line or column")
    };
    let advice = match kind {
        ErrorKind::SiteMismatch => {
            "if they are different calls, put them in the same order on every rank; if they are one call in both arms of an `if`, make the call once, or in a function that both arms call"
        }
        _ => "neighbours must make the same exchanges in the same order",
    };
    let (first, second) = (line(first, 4), line(second, 4));
    Error::new(
        kind,
        format!(
            "{WHAT}: ranks {low} and {high} disagree on {aspects}: they called {first} (rank {low}), \
             {second} (rank {high}); {advice}"
        ),
    )
}

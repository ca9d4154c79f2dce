//! The choice between the two ways of an `update`.

use super::item_codec::{Read, Write};
use super::long_runs::MOST_PACKED;
use super::neighbours::{End, Neighbours};
use crate::check::error::Error;
use crate::runtime::active::Active;

impl Neighbours {
    /// Copies the linked `owned` items to their `ghosts`.
    #[inline]
    pub(super) fn update<S, D, C: Write<S> + Read<D>>(
        &self,
        active: &Active,
        owned: &[S],
        ghosts: &mut [D],
        codec: &mut C,
    ) -> Result<(), Error> {
        // Both ends of a long link find it long, so a rank on the short way is never sent runs. The short way also
        // reports a slice that does not fit.
        let has_long_link = C::IS_DENSE && self.most_links > MOST_PACKED / C::SIZE.max(1);
        if has_long_link
            && (owned.len(), ghosts.len()) == (self.owned_len, self.ghost_count)
            && self.too_large(C::SIZE).is_none()
        {
            self.update_in_runs(active, owned, ghosts, codec)
        } else {
            self.exchange(active, End::Owned, (owned, ghosts), codec)
        }
    }
}

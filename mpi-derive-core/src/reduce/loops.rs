//! The loop that combines two buffers, value by value.

use super::by::Rule;
use super::facts::Target;
use super::flat::vectorized;
use super::packing::{Place, combine, for_pairs};
use crate::layout::bytes::Bytes;
use std::mem::MaybeUninit;

/// What the two buffers of [`combine_buffers`] hold, and which gets the results. One buffer is the caller's *own*.
pub(crate) trait Mode {
    /// Whether the own buffer has packed values, and not values as Rust lays them out.
    const OWN_IS_PACKED: bool;
    /// The same for the other buffer.
    const OTHER_IS_PACKED: bool;
    /// Whether the own buffer has the values of the earlier ranks.
    const OWN_IS_EARLIER: bool;
    const TARGET: Target;
}

/// Both buffers have one form. The own one has the later values, and gets the results.
pub(crate) struct IntoLater<const IS_PACKED: bool>;

impl<const IS_PACKED: bool> Mode for IntoLater<IS_PACKED> {
    const OWN_IS_PACKED: bool = IS_PACKED;
    const OTHER_IS_PACKED: bool = IS_PACKED;
    const OWN_IS_EARLIER: bool = false;
    const TARGET: Target = Target::Later;
}

/// Combines two buffers value by value.
///
/// # Safety
///
/// The leaves of `T` must be plain data. `own` and `other` must be separate buffers of equally many `T`s, in the
/// forms that `M` states. If `M` has results go to `other`, it must be allowed to write there.
#[inline]
pub(crate) unsafe fn combine_buffers<T, R: Rule<T>, M: Mode>(
    rule: R,
    own: &mut Bytes,
    other: *const MaybeUninit<u8>,
) {
    let bytes = own.len();
    let in_order = move |own: &mut Bytes| {
        let place = |start: *const MaybeUninit<u8>, is_packed: bool| {
            if is_packed {
                Place::packed(start)
            } else {
                Place::native(start)
            }
        };
        let own = place(own.as_mut_ptr(), M::OWN_IS_PACKED);
        let other = place(other, M::OTHER_IS_PACKED);
        if M::OWN_IS_EARLIER {
            (own, other)
        } else {
            (other, own)
        }
    };
    if let Some(flat) = const {
        if M::OWN_IS_PACKED {
            R::FACTS.flat
        } else {
            R::FACTS.dense_flat()
        }
    } {
        let (earlier, later) = in_order(own);
        // SAFETY: in these forms, both buffers are rows of `bytes` bytes of the numbers that `flat` is for.
        return unsafe { (flat.combine)(M::TARGET, earlier.start, later.start, bytes) };
    }
    vectorized(
        own,
        #[inline(always)]
        move |own| {
            let (earlier, later) = in_order(own);
            let stride = const {
                if M::OWN_IS_PACKED {
                    R::FACTS.packed
                } else {
                    size_of::<T>()
                }
            };
            let len = bytes.checked_div(stride).unwrap_or(0);
            for_pairs::<T, R>(
                len,
                earlier,
                later,
                #[inline(always)]
                move |earlier, later| {
                    // SAFETY: each place is one of the `len` values of its buffer, whose leaves are plain.
                    unsafe { combine(rule, M::TARGET, earlier, later) }
                },
            );
        },
    );
}

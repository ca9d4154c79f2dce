//! The message of a reduction of one value.

use super::cache::fingerprint;
use super::comm::Comm;
use super::kernel::{Fixed, Format, Packings};
use super::reducing::Flow;
use super::scratch::{Bytes, get, set, with_scratch};
use std::marker::PhantomData;
use std::slice;

/// Short, as every cache line that a small message takes shows in its latency.
const TAG: usize = 4;

/// One packing of `T` behind its fingerprint, so that another type's bytes never pass for a `T`.
/// Unlike an envelope, it can't make a mismatch harmless: its size depends on `T`.
pub(crate) struct Tagged<T>(PhantomData<T>);

impl<T: Fixed> Tagged<T> {
    #[inline]
    fn tag() -> [u8; TAG] {
        (fingerprint::<Self>() as u32).to_ne_bytes()
    }

    #[inline]
    pub(super) fn write(value: &T, bytes: &mut Bytes) {
        set(bytes, 0, Self::tag());
        T::pack(slice::from_ref(value), &mut bytes[TAG..]);
    }

    /// # Safety
    ///
    /// `bytes` must be the result of reducing tagged values, of any type.
    #[inline]
    pub(super) unsafe fn read(bytes: &Bytes, value: &mut T) {
        // SAFETY: the tag is initialised, and if it is ours, a packing of `T` follows.
        unsafe {
            if get(bytes, 0) != Self::tag() {
                differing_types::<T>();
            }
            T::unpack(&bytes[TAG..], slice::from_mut(value));
        }
    }

    /// Reduces `value` in one message, and leaves it as it is on ranks that get no result.
    #[inline]
    pub(crate) fn reduce(comm: &Comm, flow: Flow, value: &mut T) {
        with_scratch(Self::SIZE, |bytes| {
            Self::write(value, bytes);
            // SAFETY: `fold` and `read` only trust bytes behind our tag.
            unsafe {
                comm.reduce::<Self>(flow, bytes);
                if flow.reaches(comm) {
                    Self::read(bytes, value);
                }
            }
        });
    }
}

impl<T: Fixed> Format for Tagged<T> {
    type Value = T;
    const SIZE: usize = TAG + T::PACKED;
    const COMMUTATIVE: bool = T::COMMUTATIVE;

    #[inline(always)]
    unsafe fn fold(earlier: &Bytes, later: &mut Bytes) {
        // SAFETY: as in `read`. Tagged values are sent one at a time.
        unsafe {
            if get(earlier, 0) != Self::tag() || get(later, 0) != Self::tag() {
                differing_types::<T>();
            }
            Packings::<T>::fold(&earlier[TAG..], &mut later[TAG..]);
        }
    }
}

#[cold]
pub(super) fn differing_types<T>() -> ! {
    super::abort::abort(format_args!(
        "reduces one `{}`, but the ranks disagree on the type or the method; a debug build of a \
         blocking method returns an error that says how",
        std::any::type_name::<T>()
    ))
}

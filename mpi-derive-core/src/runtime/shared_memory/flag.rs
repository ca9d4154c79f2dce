//! The atomic numbers through which ranks hand shared memory to each other.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

/// An atomic number. The tests swap in those of `loom`.
pub(in crate::runtime) trait Flag<T = u64> {
    fn store(&self, value: T, order: Ordering);
    fn load(&self, order: Ordering) -> T;
    fn swap(&self, value: T, order: Ordering) -> T;
}

macro_rules! flag {
    ($ty:ty, $number:ty) => {
        impl Flag<$number> for $ty {
            #[inline]
            fn store(&self, value: $number, order: Ordering) {
                self.store(value, order);
            }

            #[inline]
            fn load(&self, order: Ordering) -> $number {
                self.load(order)
            }

            #[inline]
            fn swap(&self, value: $number, order: Ordering) -> $number {
                self.swap(value, order)
            }
        }
    };
}

flag!(AtomicU8, u8);
flag!(AtomicU64, u64);
#[cfg(test)]
flag!(loom::sync::atomic::AtomicU8, u8);
#[cfg(test)]
flag!(loom::sync::atomic::AtomicU64, u64);

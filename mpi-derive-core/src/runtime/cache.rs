//! A map from types to values that are made once. Reading it takes no lock.

use std::any::TypeId;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

const BUCKETS: usize = 256;

/// A `static` inside a generic function would be shared by all its instances, hence this map.
pub(super) struct TypeMap<V>([OnceLock<Box<Entry<V>>>; BUCKETS]);

struct Entry<V> {
    key: TypeId,
    value: OnceLock<V>,
    next: OnceLock<Box<Self>>,
}

impl<V> TypeMap<V> {
    pub(super) const fn new() -> Self {
        Self([const { OnceLock::new() }; BUCKETS])
    }

    /// The slot of `K`. No lock is held while it is filled, so filling it may use other slots.
    #[inline]
    pub(super) fn slot<K>(&self) -> &OnceLock<V> {
        let key = typeid::of::<K>();
        let mut link = &self.0[fingerprint::<K>() as usize % BUCKETS];
        loop {
            let entry = link.get_or_init(|| {
                Box::new(Entry {
                    key,
                    value: OnceLock::new(),
                    next: OnceLock::new(),
                })
            });
            if entry.key == key {
                return &entry.value;
            }
            link = &entry.next;
        }
    }
}

/// A number for `T` that is the same in every process of one build. Type names are not unique.
#[inline]
pub(crate) fn fingerprint<T>() -> u64 {
    let mut digest = Digest::default();
    typeid::of::<T>().hash(&mut digest);
    digest.finish()
}

/// A hash of words that costs a few cycles each, and nothing for constants. Each step is a
/// bijection, so inputs that differ in one word never collide.
#[derive(Default)]
pub(crate) struct Digest(u64);

impl Hasher for Digest {
    #[inline]
    fn write_u64(&mut self, word: u64) {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = (self.0 ^ word).wrapping_add(ODD).wrapping_mul(ODD);
        let mixed = (mixed ^ mixed >> 32).wrapping_mul(ODD);
        self.0 = mixed ^ mixed >> 29;
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes
            .iter()
            .for_each(|byte| self.write_u64(u64::from(*byte)));
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

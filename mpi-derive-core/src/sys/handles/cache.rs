//! A map from types to values that are made once. Reading it takes no lock.

use crate::layout::fingerprint::fingerprint;
use std::any::TypeId;
use std::sync::OnceLock;

const BUCKETS: usize = 256;

/// A `static` inside a generic function would be shared by all its instances, hence this map.
pub(crate) struct TypeMap<V>([OnceLock<Box<Entry<V>>>; BUCKETS]);

struct Entry<V> {
    key: TypeId,
    value: OnceLock<V>,
    next: OnceLock<Box<Self>>,
}

impl<V> TypeMap<V> {
    pub(crate) const fn new() -> Self {
        Self([const { OnceLock::new() }; BUCKETS])
    }

    /// The slot for the type `K`. No lock is held while a slot is filled, so filling one may use other slots.
    #[inline]
    pub(crate) fn slot<K>(&self) -> &OnceLock<V> {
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

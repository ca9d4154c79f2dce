//! The order in which a large hash table travels.
//!
//! The receiver's table starts small. If it hashes as the sender's does, filling it in the sender's
//! order crowds one end of it, which takes quadratic time. So such a table is sent in thin sweeps.
//! Order can be data, so a reader that is no hash table gets the items back in their first order.

use std::any::type_name;

/// The least length of a table that is sent in sweeps. Smaller tables fit the room that serde reserves up front.
pub(super) const LARGE: usize = 1 << 14;
const SWEEPS: usize = 16;

/// The indices below `len`, in the order of sending.
pub(super) fn sweeps(len: usize) -> impl Iterator<Item = usize> {
    (0..SWEEPS).flat_map(move |start| (start..len).step_by(SWEEPS))
}

/// Whether `T` is a hash table, or a reference to one, that may hash alike on two ranks. Its name is
/// all that serde shows of it, and a wrong answer only costs time.
pub(super) fn may_hash_alike<T>() -> bool {
    let name = type_name::<T>().trim_start_matches('&');
    let mut depth = 0;
    let commas = name.chars().filter(|character| {
        depth += i32::from("<([".contains(*character)) - i32::from(">)]".contains(*character));
        *character == ',' && depth == 1
    });
    // The standard hasher has a random seed, and as the default it has no place in the name.
    match (name.split('<').next(), commas.count()) {
        (Some("std::collections::hash::map::HashMap"), commas) => commas > 1,
        (Some("std::collections::hash::set::HashSet"), commas) => commas > 0,
        _ => name.starts_with("hashbrown::"),
    }
}

#[cfg(test)]
mod tests {
    use super::may_hash_alike;
    use std::collections::{BTreeMap, HashMap, HashSet};
    use std::hash::{BuildHasherDefault, DefaultHasher};

    #[test]
    fn only_hash_tables_without_a_seed_are_reordered() {
        type Unseeded = BuildHasherDefault<DefaultHasher>;
        assert!(
            may_hash_alike::<&HashMap<u8, u8, Unseeded>>()
                && may_hash_alike::<&HashSet<u8, Unseeded>>()
        );
        assert!(!may_hash_alike::<&HashMap<(u8, u8), u8>>() && !may_hash_alike::<&HashSet<u8>>());
        assert!(!may_hash_alike::<&BTreeMap<u8, HashSet<u8, Unseeded>>>());
    }
}

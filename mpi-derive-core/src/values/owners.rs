//! The check that `merge_by_key` has left no key on two ranks, as an owner that differs between ranks would.
//!
//! Calling the user's closure on the keys that have arrived would not do. It may only know this rank's own
//! keys, and one that keeps every key where it is would pass. So a hash of each key goes to a rank that the
//! hash chooses, which looks for two that are equal.

use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::format::encoder::Encoder;
use crate::ids::owner_of::owner_of_hash;
use crate::items::grouped::all_to_all_by;
use crate::layout::fingerprint::digest_of;
use crate::packed::proofs::Plain;
use crate::reductions::blocking::all_reduce_with;
use mpi::Rank;
use serde::Serialize;
use std::iter::zip;

/// A hash of 128 bits. With 64, two of some billions of keys would have one hash by chance.
type KeyHash = [u64; 2];

/// If a rank has more keys than this, the hashes go in several rounds, as all of them at once can take more memory
/// than the map.
const MOST_AT_ONCE: usize = 4096;
const ROUNDS: u8 = 8;

/// Collective. An error if two ranks have one of the `keys`.
///
/// `follow_owner_of` says that `owner_of` gives this rank for each of its keys. If all ranks say so, no
/// hash need travel.
pub(super) fn require_disjoint<'k, T, K: Serialize + 'k, I: Iterator<Item = &'k K>>(
    call: Call<T>,
    keys: impl Fn() -> I,
    follow_owner_of: bool,
) -> Result<(), Error> {
    let mut most = [usize::from(!follow_owner_of), keys().count()];
    all_reduce_with(call, &mut most, |most, other| *most = *other.max(most))?;
    let [any_deviates, most_keys] = most;
    if any_deviates == 0 {
        return Ok(());
    }

    let rounds = if most_keys > MOST_AT_ONCE { ROUNDS } else { 1 };
    let mut encoder = Encoder::spelling_out();
    let round_of = |hash: KeyHash| hash[1] as u8 % rounds;
    let key_rounds =
        Vec::from_iter(keys().map(|key| hash_of_encoded(&mut encoder, key).map(round_of)));
    let mut problem = None;
    for round in 0..rounds {
        let (mut hashes, mut of_keys) = (Vec::new(), key_rounds.iter());
        // On the chained tables of a merged `HashMap`, `for_each` is faster than a `for` loop.
        keys().for_each(|key| {
            if of_keys.next() == Some(&Some(round)) {
                hashes.extend(hash_of_encoded(&mut encoder, key));
            }
        });
        let judge = |hash: &KeyHash| owner_of_hash(hash[0], call.comm.size);
        let (arrived, counts) = all_to_all_by(call.on(), Plain::WHOLE, &hashes, judge)?;
        problem = problem.or_else(|| shared_key(call, &arrived, &counts));
    }
    call.agree(problem).map(drop)
}

/// A hash of the key's encoded bytes. The key's own `Hash` would not do: a `BTreeMap`'s keys may lack it, and it
/// may be equal for different keys. `None` if the key can't be encoded.
fn hash_of_encoded(encoder: &mut Encoder, key: &impl Serialize) -> Option<KeyHash> {
    let bytes = encoder.write_alone(key).ok()?;
    Some([digest_of((0_u64, bytes)), digest_of((1_u64, bytes))])
}

/// The problem, if two ranks have sent one hash. `counts` says how many of the `hashes` are from each rank.
fn shared_key<T>(call: Call<T>, hashes: &[KeyHash], counts: &[usize]) -> Option<Problem> {
    let sources = zip(0.., counts).flat_map(|(rank, count)| std::iter::repeat_n(rank, *count));
    let mut all: Vec<(KeyHash, Rank)> = zip(hashes.iter().copied(), sources).collect();
    all.sort_unstable_by_key(|(hash, _)| hash[0]);
    let pair = (all.windows(2)).find(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1)?;
    let [first, second] =
        [pair[0].1, pair[1].1].map(|rank| call.comm.world_rank(rank).unwrap_or(rank));
    let text = format!(
        "the ranks disagree on the owner of a key, which would end up on rank {first} and on rank {second}; \
         the closure must give a key the same rank everywhere, as `owner_of` does and a `HashMap`'s own \
         hasher does not"
    );
    Some(Problem::of_any_rank(ErrorKind::OwnerMismatch, text))
}

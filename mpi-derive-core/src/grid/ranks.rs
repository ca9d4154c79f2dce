//! Choosing how many ranks lie along each axis.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem;

/// Replaces each 0 in `wanted`, so that the entries multiply to `size` and the cuts have the least area. `None` if no
/// choice multiplies to `size`. The product of the `cells` must fit a `usize`.
///
/// Of equal choices it takes the one with more ranks on earlier axes, whose faces have long rows. The ghosts and the
/// periodic axes don't count, so that all grids of the same cells have the same blocks.
pub(super) fn choose<const D: usize>(
    cells: [usize; D],
    wanted: [usize; D],
    size: usize,
) -> Option<[usize; D]> {
    let low_divisors = (1..=size.isqrt()).filter(|divisor| size.is_multiple_of(*divisor));
    let divisors = Vec::from_iter(low_divisors.flat_map(|divisor| [divisor, size / divisor]));
    // For each number of ranks that is left for the later axes: the least area so far, and the ranks that give it.
    let mut best = BTreeMap::from([(size, (0_u128, Reverse([1; D])))]);
    for axis in 0..D {
        let others = (0..D).filter(|other| *other != axis);
        let cut_area: u128 = others.map(|other| cells[other] as u128).product();
        for (left, (area, Reverse(mut ranks))) in mem::take(&mut best) {
            let fits = |count: &&usize| {
                left.is_multiple_of(**count) && [0, **count].contains(&wanted[axis])
            };
            for &count in divisors.iter().filter(fits) {
                ranks[axis] = count;
                let choice = (area + (count as u128 - 1) * cut_area, Reverse(ranks));
                let known = best.entry(left / count).or_insert(choice);
                *known = choice.min(*known);
            }
        }
    }
    best.get(&1).map(|(_, Reverse(ranks))| *ranks)
}

//! `Halo::wanting` and `Halo::offering`: from one end of each link to both.

use crate::layout::plain::Plain;
use crate::protocol::check::call::Call;
use crate::protocol::check::counts::swap_counts;
use crate::protocol::check::error::{Error, ErrorKind, Problem};
use crate::protocol::halo::indices::Indices;
use crate::protocol::halo::neighbours::Neighbours;
use crate::protocol::plain::grouped::starts;
use crate::protocol::plain::items::all_to_all;
use mpi::Rank;

/// A rank, and the index of an item.
pub(super) type Link = (Rank, usize);
/// The index that a link names, and the link's own number.
type Named = [usize; 2];

pub(super) fn wanting(
    call: Call<Named>,
    owned_len: usize,
    links: &[Link],
) -> Result<Neighbours, Error> {
    let (wanted, counts, problem) = by_rank(links, call.comm.len());
    let call = call.with_shape(Plain::<Named>::WHOLE.shape);
    let (mut agreed, (asked, asked_counts)) =
        all_to_all(&call, Plain::WHOLE, &wanted, &counts, problem)?;

    let mut requests = (0..).zip(split(&asked, &asked_counts));
    let problem = requests.find_map(|(rank, entries): (Rank, &[Named])| {
        let [index, number] = entries.iter().find(|[index, _]| *index >= owned_len)?;
        Some(Problem::new(
            ErrorKind::IndexOutOfRange,
            format_args!(
                "has {owned_len} items, but link {number} of rank {rank} is ({}, {index})",
                call.comm.rank
            ),
        ))
    });
    agreed.share(problem)?;

    let ends = split(&asked, &asked_counts).zip(split(&wanted, &counts));
    let ends = ends.map(|(owned, ghosts)| [column(owned, 0), column(ghosts, 1)]);
    Neighbours::new(&mut agreed, ends, [owned_len, links.len()])
}

pub(super) fn offering(
    call: Call<Named>,
    owned_len: usize,
    links: &[Link],
) -> Result<Neighbours, Error> {
    let (offered, counts, problem) = by_rank(links, call.comm.len());
    let problem = problem.or_else(|| {
        let (number, link) = links
            .iter()
            .enumerate()
            .find(|(_, link)| link.1 >= owned_len)?;
        Some(Problem::new(
            ErrorKind::IndexOutOfRange,
            format_args!("has {owned_len} items, but its link {number} is {link:?}"),
        ))
    });
    let (mut agreed, ghost_counts) = swap_counts(&call, &counts, problem)?;

    let ghosts = starts(&ghost_counts)
        .into_iter()
        .zip(&ghost_counts)
        .map(|(start, count)| start..start + count);
    let ends = split(&offered, &counts)
        .zip(ghosts)
        .map(|(owned, ghosts)| [column(owned, 0), Indices::from_iter([ghosts])]);
    Neighbours::new(&mut agreed, ends, [owned_len, ghost_counts.iter().sum()])
}

/// The links' entries by rank and then in link order, with their counts. None if a rank is out of range.
fn by_rank(links: &[Link], ranks: usize) -> (Vec<Named>, Vec<usize>, Option<Problem>) {
    let mut counts = vec![0; ranks];
    for (number, link) in links.iter().enumerate() {
        let Some(count) = counts.get_mut(link.0 as u32 as usize) else {
            let text = format!(
                "has link {number}, {link:?}, whose rank is out of range for {ranks} ranks"
            );
            return (
                Vec::new(),
                vec![0; ranks],
                Some(Problem::new(ErrorKind::RankOutOfRange, text)),
            );
        };
        *count += 1;
    }
    let mut next = starts(&counts);
    let mut entries = vec![[0; 2]; links.len()];
    for (number, (rank, index)) in links.iter().enumerate() {
        entries[next[*rank as usize]] = [*index, number];
        next[*rank as usize] += 1;
    }
    (entries, counts, None)
}

fn split<'a>(mut entries: &'a [Named], counts: &[usize]) -> impl Iterator<Item = &'a [Named]> {
    counts
        .iter()
        .map_while(move |count| entries.split_off(..*count))
}

/// The indices (0) or the numbers (1) of `entries`.
fn column(entries: &[Named], which: usize) -> Indices {
    entries
        .iter()
        .map(|entry| entry[which]..entry[which].saturating_add(1))
        .collect()
}

//! `Halo::wanting` and `Halo::offering`: from one end of each link to both.

use crate::layout::plain::Plain;
use crate::protocol::check::call::Call;
use crate::protocol::check::counts::swap_counts;
use crate::protocol::check::error::{Error, ErrorKind, Problem};
use crate::protocol::halo::indices::Places;
use crate::protocol::halo::neighbours::{Neighbour, Neighbours};
use crate::protocol::plain::items::all_to_all;
use mpi::Rank;

/// A rank, and the index of an item.
pub(super) type Link = (Rank, usize);
/// The index that a link names, and the link's own number.
type Entry = [usize; 2];

pub(super) fn wanting(
    call: Call<Entry>,
    owned_len: usize,
    links: &[Link],
) -> Result<Neighbours, Error> {
    let (wanted, counts, problem) = by_rank(links, call.comm.len());
    let (mut agreed, (asked, asked_counts)) =
        all_to_all(&call, Plain::WHOLE, &wanted, &counts, problem)?;

    let mut requests = (0..).zip(split(&asked, &asked_counts));
    let problem = requests.find_map(|(rank, entries): (Rank, &[Entry])| {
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

    let owned = split(&asked, &asked_counts)
        .map(|entries| entries.iter().map(|[index, _]| *index).collect());
    let ghosts =
        split(&wanted, &counts).map(|entries| entries.iter().map(|[_, number]| *number).collect());
    Neighbours::new(
        &mut agreed,
        neighbours(owned, ghosts),
        [owned_len, links.len()],
    )
}

pub(super) fn offering(
    call: Call<Entry>,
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

    let owned =
        split(&offered, &counts).map(|entries| entries.iter().map(|[index, _]| *index).collect());
    let ghosts = ghost_counts.iter().scan(0, |end, count| {
        *end += count;
        Some(Places::Run(*end - count..*end))
    });
    Neighbours::new(
        &mut agreed,
        neighbours(owned, ghosts),
        [owned_len, ghost_counts.iter().sum()],
    )
}

/// The links' entries by rank and then in link order, with their counts. None if a rank is out of range.
fn by_rank(links: &[Link], ranks: usize) -> (Vec<Entry>, Vec<usize>, Option<Problem>) {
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
    let mut next: Vec<usize> = counts
        .iter()
        .scan(0, |end, count| Some(std::mem::replace(end, *end + count)))
        .collect();
    let mut entries = vec![[0; 2]; links.len()];
    for (number, (rank, index)) in links.iter().enumerate() {
        entries[next[*rank as usize]] = [*index, number];
        next[*rank as usize] += 1;
    }
    (entries, counts, None)
}

fn split<'a>(mut entries: &'a [Entry], counts: &[usize]) -> impl Iterator<Item = &'a [Entry]> {
    counts
        .iter()
        .map_while(move |count| entries.split_off(..*count))
}

/// The ranks with which there are links, from the two ends of those with each rank.
fn neighbours(
    owned: impl Iterator<Item = Places>,
    ghosts: impl Iterator<Item = Places>,
) -> Vec<Neighbour> {
    let all = (0..).zip(owned.zip(ghosts)).map(|(rank, ends)| Neighbour {
        rank,
        ends: ends.into(),
    });
    all.filter(|neighbour| neighbour.ends.iter().any(|end| end.len() > 0))
        .collect()
}

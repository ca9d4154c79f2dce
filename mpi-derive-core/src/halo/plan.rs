//! Making the plan of a halo or a route. The user names one end of each link, and the ranks work out the other.

use super::indices::Indices;
use super::neighbours::{Neighbour, Neighbours};
use super::peer::Peer;
use super::places::Places;
use crate::check::agreement::{Agreed, NO_COMMUNICATOR};
use crate::check::call::Call;
use crate::check::counts::{destination_problem, swap_counts};
use crate::check::error::{Error, ErrorKind, Problem};
use crate::items::all_to_all::{Own, send};
use crate::items::parts::starts;
use crate::packed::proofs::Plain;
use mpi::Rank;
use std::iter;

/// A rank, and the index of an item.
pub(crate) type Link = (Rank, usize);
/// The index of the item that a link names, and the link's place in the user's list.
type Named = [usize; 2];

/// If there are `places`, the ghosts lie there among the `owned_len` items.
pub(crate) fn wanting(
    call: Call<Named>,
    owned_len: usize,
    links: &[Link],
    places: Option<Places>,
) -> Result<Neighbours, Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    call.comm.active.count_bytes(size_of_val(links));
    let (wanted, counts, problem) = by_rank(links, call.comm.len());
    let problem = problem.or_else(|| places.as_ref()?.problem(owned_len));
    let (mut agreed, (asked, asked_counts)) =
        send(call, Plain::WHOLE, (&wanted, &counts), Own::Copied, problem)?;

    let is_ghost = |index: usize| places.as_ref().is_some_and(|places| places.is_ghost(index));
    let mut requests = (0..).zip(split(&asked, &asked_counts));
    let problem = requests.find_map(|(rank, entries): (Rank, &[Named])| {
        let is_wrong = |[index, _]: &&Named| *index >= owned_len || is_ghost(*index);
        let [index, number] = *entries.iter().find(is_wrong)?;
        let (kind, fact) = if index >= owned_len {
            (ErrorKind::IndexOutOfRange, format!("{owned_len} items"))
        } else {
            (ErrorKind::InvalidGhost, format!("a ghost at {index}"))
        };
        Some(Problem::new(
            kind,
            format_args!(
                "has {fact}, but link {number} of rank {} is ({}, {index})",
                call.comm.world_rank(rank).unwrap_or(rank),
                call.comm.rank
            ),
        ))
    });
    agreed.share(problem)?;

    let ends = (0..).zip(split(&asked, &asked_counts).zip(split(&wanted, &counts)));
    let list = ends.map(|(rank, (owned, ghosts))| Neighbour {
        rank,
        owned: column(owned, 0),
        ghosts: column(ghosts, 1),
        places: places.as_ref().map_or_else(Indices::default, |places| {
            Indices::of_items(ghosts.iter().map(|[_, number]| places.of_links[*number]))
        }),
    });
    let neighbours = with_neighbours(&mut agreed, list, (owned_len, links.len()))?;
    Ok(neighbours.with_places(places.is_some()))
}

pub(crate) fn offering(
    call: Call<Named>,
    owned_len: usize,
    links: &[Link],
) -> Result<Neighbours, Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    call.comm.active.count_bytes(size_of_val(links));
    let (offered, counts, problem) = by_rank(links, call.comm.len());
    let problem = problem.or_else(|| past_the_end(links, owned_len));
    let (mut agreed, ghost_counts) = swap_counts(call, &counts, problem)?;
    let owned = split(&offered, &counts).map(|entries| column(entries, 0));
    connect(&mut agreed, owned_len, unplaced(owned), &ghost_counts)
}

/// Offers each item to its one destination. Also gives how many items each rank offers to this one.
pub(super) fn routing<T>(
    call: Call<T>,
    destinations: impl Iterator<Item = Rank>,
) -> Result<(Neighbours, Vec<usize>), Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    let ranks = call.comm.len();
    let mut items = vec![Vec::new(); ranks];
    let mut problem = None;
    for (item, rank) in destinations.enumerate() {
        let Some(items) = items.get_mut(rank as u32 as usize) else {
            problem = destination_problem(item, rank, ranks);
            break;
        };
        items.push(item);
    }
    let counts = Vec::from_iter(items.iter().map(Vec::len));
    let len = counts.iter().sum();
    call.comm.active.count_bytes(len * size_of::<Rank>());
    let (mut agreed, arrivals) = swap_counts(call, &counts, problem)?;
    let owned = (items.into_iter()).map(|items| Indices::of_items(items.iter().copied()));
    Ok((
        connect(&mut agreed, len, unplaced(owned), &arrivals)?,
        arrivals,
    ))
}

/// As [`offering`]. Sending the labels also delivers the ghost counts.
pub(crate) fn offering_with<L>(
    call: Call<L>,
    plain: Plain<L>,
    owned_len: usize,
    (links, labels): (Vec<Link>, Vec<L>),
) -> Result<(Neighbours, Vec<L>), Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    call.comm
        .active
        .count_bytes(size_of_val(&links[..]) + size_of_val(&labels[..]));
    let (offered, counts, problem) = by_rank(&links, call.comm.len());
    let problem = problem.or_else(|| past_the_end(&links, owned_len));
    let sent = Vec::from_iter(
        offered
            .iter()
            .map(|[_, number]| plain.copy(&labels[*number])),
    );
    let (mut agreed, (labels, ghost_counts)) =
        send(call, plain, (&sent, &counts), Own::Copied, problem)?;
    let owned = split(&offered, &counts).map(|entries| column(entries, 0));
    let neighbours = connect(&mut agreed, owned_len, unplaced(owned), &ghost_counts)?;
    Ok((neighbours, labels))
}

/// The plan of a halo of which every rank knows both ends, as in a grid. `ends` has this rank's linked items and the
/// places of its ghosts for each rank, all among `len` items. It may be empty if there is a `problem`.
pub(crate) fn known<T>(
    call: Call<T>,
    len: usize,
    ends: Vec<(Indices, Indices)>,
    problem: Option<Problem>,
) -> Result<Neighbours, Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    let counts = Vec::from_iter(ends.iter().map(|(owned, _)| owned.len));
    let (mut agreed, ghost_counts) = swap_counts(call, &counts, problem)?;
    let expected = ends.iter().map(|(_, places)| places.len);
    assert!(
        expected.eq(ghost_counts.iter().copied()),
        "both ends have as many links"
    );
    Ok(connect(&mut agreed, len, ends.into_iter(), &ghost_counts)?.with_places(true))
}

fn past_the_end(links: &[Link], owned_len: usize) -> Option<Problem> {
    let number = links.iter().position(|link| link.1 >= owned_len)?;
    let text = format!(
        "has {owned_len} items, but its link {number} is {:?}",
        links[number]
    );
    Some(Problem::new(ErrorKind::IndexOutOfRange, text))
}

/// The ends of a halo without places, which offers these items to each rank.
fn unplaced(offered: impl Iterator<Item = Indices>) -> impl Iterator<Item = (Indices, Indices)> {
    offered.map(|owned| (owned, Indices::default()))
}

/// `ends` has the items that are offered to each rank, and any places of that rank's ghosts. In a slice of their own,
/// the ghosts of each rank lie in one run, in rank order.
fn connect<T>(
    agreed: &mut Agreed<T>,
    owned_len: usize,
    ends: impl Iterator<Item = (Indices, Indices)>,
    ghost_counts: &[usize],
) -> Result<Neighbours, Error> {
    let ghosts = starts(ghost_counts).into_iter().zip(ghost_counts);
    let ghosts = ghosts.map(|(start, count)| iter::once(start..start + count).collect());
    let list = (0..)
        .zip(ends.zip(ghosts))
        .map(|(rank, ((owned, places), ghosts))| Neighbour {
            rank,
            owned,
            ghosts,
            places,
        });
    with_neighbours(agreed, list, (owned_len, ghost_counts.iter().sum()))
}

/// Collective. The `list` has this rank's links with other ranks, in rank order.
fn with_neighbours<T>(
    agreed: &mut Agreed<T>,
    list: impl Iterator<Item = Neighbour>,
    lens: (usize, usize),
) -> Result<Neighbours, Error> {
    let call = agreed.call;
    // SAFETY: each caller has marked its check, so every rank is making this halo (I9). The address goes to its links.
    let address = unsafe { agreed.access.halo_address() };
    if address.is_none() && call.comm.size > 1 {
        return Err(call.error(ErrorKind::TooManyCommunicators, NO_COMMUNICATOR));
    }
    let tag = address.as_ref().map_or(0, |address| address.tag);
    let list = list.map(|other| {
        let peer = Peer::new(other.rank, tag);
        (other, peer)
    });
    Ok(Neighbours::new(call.comm.active, address, list, lens))
}

/// Sorts the links by rank, and then by their place in the list. Gives their entries and each rank's count. If a
/// link's rank is out of range, it gives no entries and that problem.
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

/// One column of the `entries`: 0 for the items' indices, or 1 for the links' places.
fn column(entries: &[Named], which: usize) -> Indices {
    Indices::of_items(entries.iter().map(|entry| entry[which]))
}

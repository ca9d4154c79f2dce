//! The table of a deadlock, from a waiter for each rank of the world. It needs no MPI.

use super::ranks;
use super::waiter::Waiter;
use crate::runtime::listing::MOST_LISTED;
use mpi::Rank;
use std::collections::BTreeMap;

/// Ranks that wait at one place, on one communicator.
struct Row<'a> {
    /// The waiter of the lowest rank, which stands for the whole row.
    first: &'a Waiter,
    /// The row's ranks, in order.
    ranks: Vec<Rank>,
    /// The other ranks that they wait for.
    awaited: Vec<Rank>,
}

pub(super) fn of(waiters: &[Waiter]) -> String {
    let mut rows = group(waiters);
    rows.sort_by_key(|row| (row.ranks.len(), row.ranks[0]));
    text(&rows)
}

fn group<'a>(waiters: &'a [Waiter]) -> Vec<Row<'a>> {
    let mut groups = BTreeMap::<_, Vec<&Waiter>>::new();
    for waiter in waiters {
        let key = (&waiter.place, waiter.identity);
        groups.entry(key).or_default().push(waiter);
    }
    let row = |mut waiters: Vec<&'a Waiter>| {
        waiters.sort_by_key(|waiter| waiter.rank);
        let ranks = Vec::from_iter(waiters.iter().map(|waiter| waiter.rank));
        let runs = waiters.iter().flat_map(|waiter| &waiter.awaited);
        let mut awaited = ranks::union(runs.copied().collect());
        awaited.retain(|rank| ranks.binary_search(rank).is_err());
        Row {
            first: waiters[0],
            ranks,
            awaited,
        }
    };
    groups.into_values().map(row).collect()
}

fn text(rows: &[Row]) -> String {
    let (listed, hidden) = rows.split_at(rows.len().min(MOST_LISTED));
    let mut lines = vec![["who", "waits in", "on the communicator of", "for"].map(str::to_owned)];
    for (index, row) in listed.iter().enumerate() {
        let own = row.first;
        let is_namesake = |earlier: &Row| {
            let other = earlier.first;
            let are_comparable = own.is_exact && other.is_exact || own.place == other.place;
            own.communicator == other.communicator
                && are_comparable
                && own.identity != other.identity
        };
        let communicator = if listed[..index].iter().any(is_namesake) {
            format!("{} (another)", own.communicator)
        } else {
            own.communicator.clone()
        };
        let awaited = match (row.awaited.len(), row.ranks.len()) {
            (0, 1) => "itself".to_owned(),
            (0, _) => "each other".to_owned(),
            _ => ranks::name(&row.awaited),
        };
        let who = ranks::name(&row.ranks);
        lines.push([who, own.place.clone(), communicator, awaited]);
    }
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let [first, second, third] = [0, 1, 2].map(|column| width(column).unwrap_or(0));
    let mut lines = Vec::from_iter(lines.iter().map(|[who, place, communicator, awaited]| {
        format!("  {who:first$}   {place:second$}   {communicator:third$}   {awaited}")
    }));
    if !hidden.is_empty() {
        let ranks: usize = hidden.iter().map(|row| row.ranks.len()).sum();
        lines.push(format!("  and {ranks} more ranks, in groups no smaller"));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::ledger::{Asked, Kind, Need, Query, Series};
    use crate::runtime::waiting_for::{CommName, WaitingFor, WhichRanks};

    /// The table does not show it.
    const NEED: Need = Need {
        query: Query {
            asked: Asked::Any,
            series: Series {
                kind: Kind::Values,
                comm: 0,
                party: 0,
                tag: 0,
            },
            is_for_receipt: false,
        },
        must_exceed: 0,
    };

    fn in_collective(rank: Rank, place: &str, name: CommName, members: Vec<Rank>) -> Waiter {
        let waiting_for = WaitingFor {
            which_ranks: WhichRanks::All,
            name,
            members,
            needs: vec![NEED],
            ..WaitingFor::default()
        };
        Waiter::new(rank, place, waiting_for).unwrap()
    }

    fn in_update(rank: Rank, peer: Rank) -> Waiter {
        let waiting_for = WaitingFor {
            peers: vec![peer, peer],
            needs: vec![NEED],
            ..WaitingFor::default()
        };
        Waiter::new(rank, "update", waiting_for).unwrap()
    }

    /// The rows of the table of waiters that have travelled as text, with a bar between cells.
    fn rows(waiters: impl IntoIterator<Item = Waiter>) -> Vec<String> {
        let waiters = Vec::from_iter(waiters);
        let read = Waiter::all_in(&String::from_iter(waiters.iter().map(Waiter::to_text)));
        assert_eq!(read, waiters);
        let row = |line: &str| {
            let cells = line.split("  ").map(str::trim);
            Vec::from_iter(cells.filter(|cell| !cell.is_empty())).join("|")
        };
        of(&read).lines().skip(1).map(row).collect()
    }

    #[test]
    fn ten_thousand_ranks_take_two_rows() {
        let in_sum = in_collective(0, "sum", CommName::WORLD, (0..10_000).collect());
        let waiters = (0..10_000).map(|rank| match rank {
            4711 => in_update(rank, 4712),
            _ => Waiter {
                rank,
                ..in_sum.clone()
            },
        });
        let expected = [
            "rank 4711|update|the world|rank 4712",
            "ranks 0-4710, 4712-9999|sum|the world|rank 4711",
        ];
        assert_eq!(rows(waiters), expected);
    }

    #[test]
    fn a_hundred_columns_are_cut_short() {
        // The first rank of each column is in its row's collective, but for rank 0.
        let waiters = (0..10_000).map(|rank| {
            let name = CommName(2);
            match rank {
                1..100 => in_collective(rank, "row", name, (0..100).collect()),
                0 => in_update(0, 1),
                _ => {
                    let column = (rank % 100..10_000).step_by(100);
                    in_collective(rank, "column", name, column.collect())
                }
            }
        });
        let rows = rows(waiters);
        assert_eq!(rows.len(), 9);
        assert_eq!(rows[1], "ranks 1-99|row|ranks 0-99|rank 0");
        assert!(rows[2].starts_with("ranks 100, 200, 300, ") && rows[2].ends_with("more|rank 0"));
        assert_eq!(rows[8], "and 9306 more ranks, in groups no smaller");
    }

    #[test]
    fn a_file_name_stays_in_its_cell() {
        let waiter = |rank, place| in_collective(rank, place, CommName::WORLD, vec![0, 1]);
        let rows = rows([waiter(0, "a\n\0{b}\x1b"), waiter(1, "é")]);
        assert_eq!(
            rows[0],
            "rank 0|a\u{fffd}\u{fffd}{b}\u{fffd}|the world|rank 1"
        );
    }
}

//! Lists of queries and counts, as numbers in the watch's texts.

use crate::runtime::ledger::{Asked, Kind, Need, Query, Series};
use mpi::Rank;

const KINDS: [Kind; 4] = [Kind::Checks, Kind::Envelopes, Kind::Exchanges, Kind::Values];

/// A value that travels as a fixed number of integers.
pub(super) trait Words: Sized {
    fn write(&self, words: &mut Vec<u64>);

    /// `None` once the `words` have run out.
    fn read(words: &mut dyn Iterator<Item = u64>) -> Option<Self>;
}

pub(super) fn to_text<'a, T: Words + 'a>(list: impl IntoIterator<Item = &'a T>) -> String {
    let mut words = Vec::new();
    list.into_iter().for_each(|item| item.write(&mut words));
    words.iter().map(|word| format!("{word} ")).collect()
}

pub(super) fn from_text<T: Words>(text: &str) -> Vec<T> {
    let mut words = text.split_whitespace().flat_map(str::parse);
    std::iter::from_fn(|| T::read(&mut words)).collect()
}

impl Words for [Rank; 2] {
    fn write(&self, words: &mut Vec<u64>) {
        words.extend(self.map(|rank| rank as u64));
    }

    fn read(words: &mut dyn Iterator<Item = u64>) -> Option<Self> {
        Some([words.next()? as Rank, words.next()? as Rank])
    }
}

impl Words for Query {
    fn write(&self, words: &mut Vec<u64>) {
        words.extend(match self.asked {
            Asked::One(rank) => [0, rank as u64],
            Asked::Any => [1, 0],
            Asked::Each(ranks) => [2, ranks as u64],
        });
        words.extend([
            self.series.kind as u64,
            self.series.comm.into(),
            self.series.party,
            self.series.tag.into(),
            self.is_for_receipt.into(),
        ]);
    }

    fn read(words: &mut dyn Iterator<Item = u64>) -> Option<Self> {
        Some(Self {
            asked: match (words.next()?, words.next()?) {
                (0, rank) => Asked::One(rank as Rank),
                (1, _) => Asked::Any,
                (_, ranks) => Asked::Each(ranks as usize),
            },
            series: Series {
                kind: *KINDS.get(words.next()? as usize)?,
                comm: words.next()? as u16,
                party: words.next()?,
                tag: words.next()? as u16,
            },
            is_for_receipt: words.next()? == 1,
        })
    }
}

impl Words for (Query, u64) {
    fn write(&self, words: &mut Vec<u64>) {
        self.0.write(words);
        words.push(self.1);
    }

    fn read(words: &mut dyn Iterator<Item = u64>) -> Option<Self> {
        Some((Query::read(words)?, words.next()?))
    }
}

impl Words for Need {
    fn write(&self, words: &mut Vec<u64>) {
        (self.query, self.must_exceed).write(words);
    }

    fn read(words: &mut dyn Iterator<Item = u64>) -> Option<Self> {
        Words::read(words).map(|(query, must_exceed)| Self { query, must_exceed })
    }
}

//! Reading one whole value, more than once if the first reading shows that it must be.
//!
//! | the reading finds | so the next one |
//! |---|---|
//! | deep nesting | has a larger stack, as `tag` and `flatten` recurse inside serde, out of our sight |
//! | a visitor that only takes a struct as a sequence | gives it one |
//! | a variant under an unknown name, taken by its number | goes by the name, unless the result writes that name again |
//! | a field under an unknown name | tries it as each field that was not written |
//!
//! Nothing is guessed: a name is only read as another if the result then writes back what was sent.

use super::compare::{Comparison, Difference, digest};
use super::decoder::Decoder;
use super::encoder::Encoder;
use super::fault::Fault;
use super::reader::{Reader, Source};
use super::renames::{Pairing, moves};
use super::writer::Sink;
use bumpalo::Bump;
use serde::Serialize;
use serde::de::Deserialize;
use std::any::type_name;
use std::mem;

/// The most readings in search of one that succeeds.
const MOST_READINGS: usize = 2000;

/// Takes from `source` all that an encoder made, whatever happens, and has `read` decode it.
pub(crate) fn decode<R>(
    source: Source,
    read: impl FnOnce(&mut Decoder) -> Result<R, Fault>,
) -> Result<R, Fault> {
    let lent = Bump::new();
    let mut decoder = Decoder::new(Reader::new(Some(source)), &lent);
    let result = read(&mut decoder);
    decoder.reader.finish(result)
}

/// Whether `T` is made of nothing but the standard library's types and ours. Those need no second reading.
fn is_standard<T>() -> bool {
    let mut words =
        type_name::<T>().split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter));
    words.all(|word| {
        matches!(
            word.split_once("::"),
            None | Some(("core" | "alloc" | "std" | "mpi_derive_core", _))
        )
    })
}

impl<'de> Decoder<'de, '_> {
    /// Takes the only value of a stream. Its pieces are only kept in memory if it may need them again.
    pub(crate) fn read_only<T: Serialize + Deserialize<'de>>(&mut self) -> Result<T, Fault> {
        match is_standard::<T>() {
            true => T::deserialize(self),
            false => self.read(),
        }
    }

    /// Takes one value.
    #[inline]
    pub(crate) fn read<T: Serialize + Deserialize<'de>>(&mut self) -> Result<T, Fault> {
        self.mark();
        let value = T::deserialize(&mut *self);
        if value.is_err() || self.is_unsure {
            return self.read_with_care(value);
        }
        value
    }

    #[cold]
    #[inline(never)]
    fn read_with_care<T: Serialize + Deserialize<'de>>(
        &mut self,
        first: Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.deepest().with_room(|| drop(first));
        self.is_careful = true;
        let value = self.settle_doubts::<T>().and_then(|()| self.reading(0));
        self.renames.doubts.clear();
        (self.is_careful, self.is_unsure, self.variants_by_name) = (false, false, false);
        value
    }

    /// Reads the value from its start until that succeeds, leaving the first `fixed` doubts alone.
    fn reading<T: Serialize + Deserialize<'de>>(&mut self, fixed: usize) -> Result<T, Fault> {
        let mut readings = 0;
        loop {
            let known = (self.renames.doubts.len(), self.positional.len());
            self.rewind();
            let room = self.depth.allowed.unwrap_or_default();
            let value = room.with_room(|| T::deserialize(&mut *self));
            let has_news = known != (self.renames.doubts.len(), self.positional.len());
            let is_misread = !has_news
                && !self.guessed_variants.is_empty()
                && match &value {
                    Ok(value) => !self.writes_its_variants(value),
                    Err(_) => false,
                };
            readings += 1;
            let value = match value {
                Ok(value) if !has_news && !is_misread => return Ok(value),
                Ok(value) => value,
                Err(fault) if readings > MOST_READINGS => return Err(fault),
                Err(_)
                    if has_news || self.depth.allow_more() || self.renames.try_another(fixed) =>
                {
                    continue;
                }
                Err(_) if fixed == 0 && !self.guessed_variants.is_empty() => {
                    self.variants_by_name = true;
                    continue;
                }
                Err(fault) => return Err(fault),
            };
            self.variants_by_name |= is_misread;
            self.deepest().discard(value);
        }
    }

    /// Whether `value` writes each variant that was taken by its number, as often as it was read.
    fn writes_its_variants<T: Serialize>(&mut self, value: &T) -> bool {
        let guessed = mem::take(&mut self.guessed_variants);
        let count = |again: &mut Decoder| again.count_variants(|name| guessed.contains(name));
        self.rewind();
        count(self)
            .is_ok_and(|sent| written_again(value, count).is_ok_and(|written| written == sent))
    }

    /// Finds what each unknown name stands for.
    fn settle_doubts<T: Serialize + Deserialize<'de>>(&mut self) -> Result<(), Fault> {
        let first: T = self.reading(0)?;
        self.deepest().discard(first);
        // A field that is newly read may hold more doubts.
        let mut index = 0;
        while index < self.renames.doubts.len() {
            self.improve::<T>(index)?;
            index += 1;
        }
        (0..index)
            .rev()
            .try_for_each(|index| self.prove::<T>(index))
    }

    /// Moves one name at a time, for as long as more of the value then arrives.
    fn improve<T: Serialize + Deserialize<'de>>(&mut self, index: usize) -> Result<(), Fault> {
        let score = |pairing: &Pairing, differences: &[Difference]| {
            let spoiled = pairing
                .iter()
                .zip(differences)
                .filter(|(read, difference)| read.is_some() && difference.contents > 0);
            let sum = |part: fn(&Difference) -> usize| differences.iter().map(part).sum::<usize>();
            (
                sum(|each| each.contents),
                spoiled.count(),
                sum(|each| each.order),
            )
        };
        let doubt = &self.renames.doubts[index];
        let (mut best, unwritten) = (doubt.pairing.clone(), doubt.unwritten.clone());
        let mut differences = self.trial::<T>(index, &best)?.0;
        for name in (0..best.len()).chain(0..best.len()) {
            for read in unwritten.iter().map(|read| Some(*read)).chain([None]) {
                let holder = best
                    .iter()
                    .position(|taken| read.is_some() && *taken == read);
                let is_intact = |name: usize| differences[name] == Difference::default();
                if best[name] == read || (is_intact(name) && holder.is_none_or(is_intact)) {
                    continue;
                }
                for pairing in moves(&best, name, read, holder) {
                    if let Ok((found, _)) = self.trial::<T>(index, &pairing)
                        && score(&pairing, &found) < score(&best, &differences)
                    {
                        (best, differences) = (pairing, found);
                        break;
                    }
                }
            }
        }
        self.renames.doubts[index].pairing = best;
        Ok(())
    }

    /// Keeps only the pairs without which less arrives, and notes what holds for later values too.
    fn prove<T: Serialize + Deserialize<'de>>(&mut self, index: usize) -> Result<(), Fault> {
        let doubt = &self.renames.doubts[index];
        let (visitor, unknown, mut pairing) =
            (doubt.visitor, doubt.unknown.clone(), doubt.pairing.clone());
        let (differences, sent) = self.trial::<T>(index, &pairing)?;
        let mut proved = Vec::new();
        for (name, written) in unknown.into_iter().enumerate() {
            let is_lost = differences[name].contents > 0;
            let read = pairing[name].take();
            let without = read.map(|read| (read, self.trial::<T>(index, &pairing)));
            let is_proved = match without {
                Some((_, Ok((found, _)))) if found[name] > differences[name] => {
                    pairing[name] = read;
                    true
                }
                Some((read, Err(_))) if is_lost => {
                    return Err(Fault::new(format_args!(
                        "it needs a field `{read}`, which it does not write; if `{written}` is that field, \
                         add the name as a `#[serde(alias)]`, and otherwise give `{read}` a `#[serde(default)]`"
                    )));
                }
                // One value may be the default of a field that is not read, but two can't both be.
                Some((_, Err(_))) => {
                    pairing[name] = read;
                    let seen = &mut self.renames.seen;
                    let earlier = seen
                        .iter()
                        .find(|seen| (seen.0, seen.1) == (visitor, written))
                        .map(|seen| seen.2);
                    seen.extend(earlier.is_none().then_some((visitor, written, sent[name])));
                    earlier.is_some_and(|earlier| earlier != sent[name])
                }
                _ => is_lost || self.renames.doubts[index].unwritten.is_empty(),
            };
            proved.extend(is_proved.then_some((visitor, written, pairing[name])));
        }
        self.renames.doubts[index].pairing = pairing;
        self.renames.settled.extend(proved);
        Ok(())
    }

    /// Reads the value with this `pairing` for one doubt. For each of its names, gives what is lost
    /// and a digest of what was sent.
    fn trial<T: Serialize + Deserialize<'de>>(
        &mut self,
        index: usize,
        pairing: &Pairing,
    ) -> Result<(Vec<Difference>, Vec<u64>), Fault> {
        self.renames.doubts[index].pairing.clone_from(pairing);
        let value: T = self.reading(self.renames.doubts.len())?;
        let (renames, doubt) = (&self.renames, &self.renames.doubts[index]);
        let unpaired = renames.all().filter(|(_, _, read)| read.is_none());
        let in_each = |(visitor, written, _)| {
            renames
                .signatures_of(visitor)
                .map(move |signature| (signature, digest(written)))
        };
        let ignored: Vec<(u64, u64)> = unpaired.flat_map(in_each).collect();
        let signatures: Vec<u64> = renames.signatures_of(doubt.visitor).collect();
        let mut comparison = Comparison::new(&doubt.unknown, &signatures, &ignored);
        let outcome = comparison
            .add(self)
            .and_then(|()| written_again(&value, |again| comparison.add(again)));
        self.deepest().discard(value);
        outcome.map(|()| (comparison.differences(), comparison.sent))
    }
}

/// Encodes `value`, and lends `look` a decoder of that.
fn written_again<R>(
    value: &impl Serialize,
    look: impl FnOnce(&mut Decoder) -> Result<R, Fault>,
) -> Result<R, Fault> {
    let mut encoder = Encoder::new(Sink::Keep(Vec::new()));
    encoder.write(value)?;
    let (mut reader, lent) = (Reader::over(encoder.finish(true)), Bump::new());
    reader.mark();
    look(&mut Decoder::new(reader, &lent))
}

//! The fields of a struct, by name, and the check that none is lost in silence.
//!
//! A field that is renamed for writing only is sent under a name that the type ignores, while the name
//! that it reads is missing. With a `default`, serde would not complain.
//!
//! A listed name that is not sent may also be an alias. A derived visitor takes a field's number as a key, so after
//! the last field it is offered one more: the number of listed names that came. The visitor ignores that key only
//! if it has no further field, in which case nothing is missing.

use super::access::next_value;
use super::decoder::{Decoder, Names};
use super::depth::Nesting;
use super::fault::Fault;
use super::tags::*;
use serde::de::value::{BorrowedStrDeserializer, U64Deserializer};
use serde::de::{DeserializeSeed, MapAccess};

pub(super) struct Fields<'b, 'de, 'a> {
    decoder: &'b mut Decoder<'de, 'a>,
    /// The names that the type reads, aliases included. Empty if the type does not list them.
    listed: Names,
    /// How many of the listed names were sent, or left out by `skip_serializing_if`.
    found: usize,
    /// Set once a name was not listed. It is the index at which this struct's names start among the decoder's
    /// ignored names.
    first_ignored: Option<usize>,
}

impl<'b, 'de, 'a> Fields<'b, 'de, 'a> {
    #[inline(always)]
    pub(super) fn open(decoder: &'b mut Decoder<'de, 'a>, listed: Names) -> Self {
        decoder.depth().now += 1;
        Self {
            decoder,
            listed,
            found: 0,
            first_ignored: None,
        }
    }

    /// The name of the next field that has a value.
    #[inline(always)]
    fn next_name(&mut self) -> Result<Option<&'de str>, Fault> {
        loop {
            let tag = self.decoder.reader.peek()?;
            if tag == END {
                return Ok(None);
            } else if tag == SKIPPED {
                self.decoder.reader.skip();
            }
            let (name, is_listed) = self.decoder.name(self.listed)?;
            self.found += usize::from(is_listed);
            if tag == SKIPPED {
                continue;
            } else if !is_listed && !self.listed.is_empty() {
                let ignored = &mut self.decoder.ignored;
                ignored.unlisted = Some(name);
                self.first_ignored.get_or_insert(ignored.names.len());
            }
            return Ok(Some(name));
        }
    }

    /// The key to offer after the last field. It is offered once, and only if a field was ignored and another may
    /// be missing.
    #[cold]
    fn offer(&mut self, first_ignored: usize) -> Option<u64> {
        let (found, ignored) = (self.found, &mut self.decoder.ignored);
        if ignored.names.len() == first_ignored || found >= self.listed.len() {
            return None;
        }
        (self.found, ignored.is_offering) = (self.listed.len(), true);
        Some(found as u64)
    }

    /// Fails the reading if the visitor had a field for the offered number, whatever the visitor then did with it.
    #[cold]
    fn check(&mut self, first_ignored: usize) {
        let Decoder {
            ignored, reader, ..
        } = &mut *self.decoder;
        if std::mem::take(&mut ignored.is_offering) {
            reader.fail(Fault::ignored_fields(&ignored.names[first_ignored..]));
        }
        ignored.names.truncate(first_ignored);
        ignored.unlisted = None;
    }
}

impl Drop for Fields<'_, '_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.decoder.depth().now -= 1;
        if let Some(first_ignored) = self.first_ignored {
            self.check(first_ignored);
        }
        self.decoder.reader.close();
    }
}

impl<'de> MapAccess<'de> for Fields<'_, 'de, '_> {
    type Error = Fault;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        if let Some(name) = self.next_name()? {
            return seed
                .deserialize(BorrowedStrDeserializer::new(name))
                .map(Some);
        }
        let number = self.first_ignored.and_then(|first| self.offer(first));
        number
            .map(|number| seed.deserialize(U64Deserializer::new(number)))
            .transpose()
    }

    next_value!();
}

//! Telling a `Deserialize` which variant comes.

use super::fault::Fault;
use serde::de::{Deserializer, Visitor};

/// The name among `known` that differs from `name` only as `rename_all` makes it.
pub(super) fn in_another_case(name: &str, known: &[&'static str]) -> Option<&'static str> {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let letters = name.chars().filter(|letter| !"_-".contains(*letter));
        letters.flat_map(char::to_lowercase)
    }
    let mut known = known.iter().copied();
    known.find(|known| letters(known).eq(letters(name)))
}

/// Tells a `Deserialize` which variant comes: by its name, unless that has none or it asks for a number.
#[derive(Clone, Copy)]
pub(super) struct Which<'de> {
    pub(super) name: Option<&'de str>,
    pub(super) number: Option<u64>,
}

macro_rules! by_number {
    ($($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            let name = self.name.filter(|_| self.number.is_none());
            Self { name, ..self }.deserialize_any(visitor)
        }
    )+};
}

impl<'de> Deserializer<'de> for Which<'de> {
    type Error = Fault;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match (self.name, self.number) {
            (Some(name), _) => visitor.visit_borrowed_str(name),
            (None, Some(number)) => visitor.visit_u32(number.try_into().map_err(Fault::new)?),
            (None, None) => visitor.visit_unit(),
        }
    }

    by_number!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

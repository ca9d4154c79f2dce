//! A type as NumPy sees it. Users' files depend on each type's record, so a record may never change.

use crate::layout::meaning::{Meaning, Variants};
use crate::layout::shape::{Basic, Kind, Member, Shape};
use npyz::{DType, TypeChar};

/// What a file holds of a value, and where in the value each part of that is.
pub(super) enum Record {
    Scalar(Scalar),
    /// A record of `size` bytes in the value, of which only some patterns are valid.
    Restricted {
        record: Box<Record>,
        size: usize,
        valid: Valid,
    },
    /// An enum without data.
    Variant(Discriminants),
    Array(Axis, Box<Record>),
    Fields(Vec<Field>),
}

/// One of NumPy's own types, which has the same bytes in the value, but for their order.
#[derive(Clone, Copy)]
pub(super) struct Scalar {
    pub(super) kind: TypeChar,
    pub(super) size: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Valid {
    Bool,
    Char,
    NonZero,
}

#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub(super) len: usize,
    /// The bytes from one element to the next, in the value.
    pub(super) stride: usize,
}

pub(super) struct Field {
    pub(super) name: String,
    /// Where the field starts in the value.
    pub(super) offset: usize,
    pub(super) record: Record,
}

#[derive(Clone)]
pub(super) struct Discriminants {
    pub(super) variants: &'static Variants,
    /// The discriminant of each variant, in the order of the declaration.
    pub(super) values: Vec<i128>,
    pub(super) integer: Scalar,
}

impl Record {
    /// The record of a type that is [storable](super::storable).
    pub(super) fn of(shape: &Shape) -> Self {
        let size = shape.size;
        let scalar = |kind: TypeChar| Self::Scalar(Scalar { kind, size });
        let restricted = |record: Self, valid: Valid| Self::Restricted {
            record: Box::new(record),
            size,
            valid,
        };
        match (shape.meaning, shape.kind) {
            (_, Kind::Skipped) => Self::Fields(Vec::new()),
            // A marker, such as `PhantomData`.
            (Meaning::Raw, _) if size == 0 => Self::Fields(Vec::new()),
            (
                Meaning::Integer {
                    is_signed,
                    is_non_zero,
                },
                _,
            ) => {
                let integer = Self::integer(is_signed, size);
                if is_non_zero {
                    restricted(integer, Valid::NonZero)
                } else {
                    integer
                }
            }
            (Meaning::Char, _) => restricted(scalar(TypeChar::UnicodeStr), Valid::Char),
            (Meaning::Half, _) => scalar(TypeChar::Float),
            (Meaning::Raw, _) => scalar(TypeChar::RawData),
            (Meaning::Variant(variants), _) => Self::Variant(Discriminants::of(variants)),
            (Meaning::Matrix, _) => Self::matrix(shape),
            (Meaning::AsKind, Kind::Basic(basic)) => match basic {
                Basic::Bool => restricted(scalar(TypeChar::Bool), Valid::Bool),
                Basic::Signed(_) => scalar(TypeChar::Int),
                Basic::Unsigned(_) => scalar(TypeChar::Uint),
                Basic::Float(_) => scalar(TypeChar::Float),
                #[cfg(feature = "complex")]
                Basic::Complex(_) => scalar(TypeChar::Complex),
            },
            (Meaning::AsKind, Kind::Array { .. }) => {
                let (axis, element) = first_axis(shape);
                Self::Array(axis, Box::new(Self::of(element)))
            }
            (Meaning::AsKind, Kind::Struct { members, .. }) => {
                let fields = members.iter().map(Field::of);
                Self::Fields(fields.filter(|field| !field.record.is_nothing()).collect())
            }
            _ => unreachable!("`require_storable` refuses this type at compile time"),
        }
    }

    /// NumPy has no integer of 128 bits, so an `i128` or a `u128` is a record of its two halves.
    fn integer(is_signed: bool, size: usize) -> Self {
        const HALF: usize = size_of::<u64>();
        if size <= HALF {
            return Self::Scalar(Scalar::integer(is_signed, size));
        }
        let half = |name: &str, offset: usize, is_signed: bool| Field {
            name: name.to_owned(),
            offset,
            record: Self::integer(is_signed, HALF),
        };
        let low = if cfg!(target_endian = "little") {
            0
        } else {
            HALF
        };
        Self::Fields(vec![
            half("low", low, false),
            half("high", HALF - low, is_signed),
        ])
    }

    /// A matrix has its rows first, so that NumPy's `[row, column]` is the same element. A vector has one axis.
    fn matrix(shape: &Shape) -> Self {
        let (columns, column) = first_axis(shape);
        let (rows, element) = first_axis(column);
        let row = match columns.len {
            1 => Self::of(element),
            _ => Self::Array(columns, Box::new(Self::of(element))),
        };
        Self::Array(rows, Box::new(row))
    }

    /// The axes of an array of arrays, from the outermost on, and its element. Any other record has no axes.
    pub(super) fn axes_and_element(&self) -> (Vec<Axis>, &Self) {
        let (mut axes, mut element) = (Vec::new(), self);
        while let Self::Array(axis, inner) = element {
            axes.push(*axis);
            element = inner;
        }
        (axes, element)
    }

    /// Whether the record has no fields, or is an array of such records. A struct leaves such a field out.
    fn is_nothing(&self) -> bool {
        matches!(self.axes_and_element().1, Self::Fields(fields) if fields.is_empty())
    }

    /// The record as we write it: little-endian, and without padding.
    pub(super) fn dtype(&self) -> DType {
        match self {
            Self::Scalar(scalar) => scalar.dtype(),
            Self::Restricted { record, .. } => record.dtype(),
            Self::Variant(discriminants) => discriminants.integer.dtype(),
            Self::Array(axis, element) => DType::Array(axis.len as u64, Box::new(element.dtype())),
            Self::Fields(fields) => {
                DType::Record(Vec::from_iter(fields.iter().map(|field| npyz::Field {
                    name: field.name.clone(),
                    dtype: field.record.dtype(),
                })))
            }
        }
    }
}

impl Field {
    fn of(member: &Member) -> Self {
        let is_of_tuple = member
            .name
            .starts_with(|letter: char| letter.is_ascii_digit());
        Self {
            name: format!("{}{}", if is_of_tuple { "f" } else { "" }, member.name),
            offset: member.offset,
            record: Record::of(&member.shape),
        }
    }
}

/// The outermost axis of an array, and the shape of its elements.
fn first_axis(shape: &Shape) -> (Axis, &'static Shape) {
    let Kind::Array { len, element } = shape.kind else {
        unreachable!("a matrix is an array of arrays")
    };
    let stride = element.size;
    (Axis { len, stride }, element)
}

impl Scalar {
    fn integer(is_signed: bool, size: usize) -> Self {
        let kind = if is_signed {
            TypeChar::Int
        } else {
            TypeChar::Uint
        };
        Self { kind, size }
    }

    /// The bytes of each piece that has a byte order of its own.
    pub(super) fn unit(self) -> usize {
        match self.kind {
            TypeChar::RawData => 1,
            TypeChar::Complex => self.size / 2,
            _ => self.size,
        }
    }

    fn dtype(self) -> DType {
        let order = if self.unit() == 1 { '|' } else { '<' };
        // NumPy counts a text's size in characters.
        let size = if self.kind == TypeChar::UnicodeStr {
            1
        } else {
            self.size
        };
        let name = format!("{order}{}{size}", self.kind);
        DType::Plain(name.parse().expect("NumPy has each of our scalars"))
    }
}

impl Discriminants {
    /// The place in the declaration of the variant that has this discriminant.
    #[inline]
    pub(super) fn place_of(&self, value: i128) -> Option<usize> {
        // Most enums count up from their first variant, and need no search.
        let guess = (value - self.values[0]) as usize;
        if self.values.get(guess) == Some(&value) {
            return Some(guess);
        }
        self.values.iter().position(|known| *known == value)
    }

    /// The integer is that of the enum's `repr`. Without one, it is the smallest that holds every discriminant.
    fn of(variants: &'static Variants) -> Self {
        let mut next = 0;
        let values = Vec::from_iter(variants.written.iter().map(|written| {
            let value = written.unwrap_or(next);
            next = value + 1;
            value
        }));
        let is_signed = (variants.is_repr_signed).unwrap_or(values.iter().any(|value| *value < 0));
        let holds_all = |size: &usize| {
            let bits = 8 * size - usize::from(is_signed);
            values
                .iter()
                .all(|value| (-1 << bits..1 << bits).contains(value))
        };
        let mut sizes = [1, 2, 4, 8]
            .into_iter()
            .filter(|size| *size >= variants.repr_size);
        let size = sizes
            .find(holds_all)
            .expect("a discriminant fits its `repr`, or an `isize`");
        Self {
            variants,
            values,
            integer: Scalar::integer(is_signed, size),
        }
    }
}

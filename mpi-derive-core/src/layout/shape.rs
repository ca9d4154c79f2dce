//! The compile-time description of a type's bytes.

use super::fingerprint::{mix, mix_text};
use super::meaning::{Meaning, Variants, WithoutData};
use mpi::datatype::{DatatypeRef, Equivalence};
use mpi::raw::AsRaw;

/// MPI's handle of a datatype.
pub(crate) type RawDatatype = <DatatypeRef<'static> as AsRaw>::Raw;

/// A tree with one node per field type. An array is one node, whatever its length.
#[derive(Clone, Copy)]
pub struct Shape {
    pub(crate) name: fn() -> &'static str,
    pub(crate) size: usize,
    pub(crate) payload: usize,
    pub(crate) kind: Kind,
    pub(crate) holds: Holds,
    /// What the bytes mean in a file.
    pub meaning: Meaning,
    /// Whether the type is one of MPI's own numbers, so that MPI's built-in operations can only make valid values
    /// of it.
    pub(crate) is_number: bool,
    /// For an enum, a hash of its variants, which `kind` does not show. Otherwise 0.
    variants: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// A run of one of MPI's predefined types that fills the value.
    Basic(Basic),
    /// A type that only has rsmpi's `Equivalence`. The function lends out its datatype, which may
    /// be a new handle on each call.
    Foreign(fn(&mut dyn FnMut(RawDatatype))),
    Array {
        len: usize,
        element: &'static Shape,
    },
    Struct {
        members: &'static [Member],
        as_bytes: bool,
    },
    Skipped,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Basic {
    Bool,
    /// This variant and those after it hold their size in bytes.
    Signed(usize),
    Unsigned(usize),
    Float(usize),
    #[cfg(feature = "complex")]
    Complex(usize),
}

impl Basic {
    pub(crate) const BYTE: Self = Self::Unsigned(1);

    pub(crate) const fn size(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::Signed(size) | Self::Unsigned(size) | Self::Float(size) => size,
            #[cfg(feature = "complex")]
            Self::Complex(size) => size,
        }
    }
}

/// What a shape holds at any depth. Sizes can't tell: a skipped field may have size 0.
#[derive(Clone, Copy)]
pub(crate) struct Holds {
    pub(crate) skipped: bool,
    pub(crate) foreign: bool,
    /// A foreign type that needs `Drop`, and so may own memory that its datatype leaves out.
    pub(crate) owner: bool,
    /// An integer that is not meant to wrap, which an operator on the type may overflow in silence.
    pub(crate) integer: bool,
}

impl Holds {
    const NOTHING: Self = Self {
        skipped: false,
        foreign: false,
        owner: false,
        integer: false,
    };

    const fn and(self, other: Self) -> Self {
        Self {
            skipped: self.skipped || other.skipped,
            foreign: self.foreign || other.foreign,
            owner: self.owner || other.owner,
            integer: self.integer || other.integer,
        }
    }
}

/// A field of a struct or a tuple.
#[derive(Clone, Copy)]
pub struct Member {
    pub(crate) name: &'static str,
    pub(crate) offset: usize,
    pub(crate) shape: Shape,
}

impl Member {
    /// The field `name`, `offset` bytes into its struct.
    pub const fn new(name: &'static str, offset: usize, shape: Shape) -> Self {
        Self {
            name,
            offset,
            shape,
        }
    }
}

/// An array type, which may be spelt with a length that generated code should not repeat.
pub trait Array {
    /// The number of elements.
    const LEN: usize;
}

impl<T, const N: usize> Array for [T; N] {
    const LEN: usize = N;
}

/// `Copy`, with advice for a field that is sent as its bytes.
#[diagnostic::on_unimplemented(
    message = "`#[mpi(unsafe(bytes))]` needs `{Self}` to be `Copy`",
    label = "may own memory that another rank does not have",
    note = "leave the field out with `#[mpi(skip)]`, or move the struct with serde, as `migrate` does"
)]
pub trait Bitwise: Copy {}

#[diagnostic::do_not_recommend]
impl<T: Copy> Bitwise for T {}

impl Shape {
    const fn new<T>(kind: Kind, payload: usize, holds: Holds) -> Self {
        Self {
            name: std::any::type_name::<T>,
            size: size_of::<T>(),
            payload,
            kind,
            holds,
            meaning: Meaning::AsKind,
            is_number: false,
            variants: 0,
        }
    }

    pub(crate) const fn number<T>(basic: Basic) -> Self {
        Self {
            is_number: true,
            meaning: Meaning::AsKind,
            ..Self::basic::<T>(basic)
        }
    }

    /// A type that is sent as values of `basic`. No file can hold the type until its shape is given a [meaning](Self::meaning).
    pub(crate) const fn basic<T>(basic: Basic) -> Self {
        Self::new::<T>(Kind::Basic(basic), size_of::<T>(), Holds::NOTHING).meaning(Meaning::PRIVATE)
    }

    pub(crate) const fn meaning(self, meaning: Meaning) -> Self {
        Self { meaning, ..self }
    }

    pub(crate) const fn foreign<T: Equivalence>() -> Self {
        fn lend<T: Equivalence>(borrower: &mut dyn FnMut(RawDatatype)) {
            let datatype = T::equivalent_datatype();
            borrower(datatype.as_raw());
        }
        let holds = Holds {
            foreign: true,
            owner: std::mem::needs_drop::<T>(),
            ..Holds::NOTHING
        };
        Self::new::<T>(Kind::Foreign(lend::<T>), size_of::<T>(), holds).meaning(Meaning::FOREIGN)
    }

    /// The same bytes under the name of the transparent wrapper `T`.
    pub(crate) const fn wrapped<T>(self) -> Self {
        Self {
            variants: self.variants,
            meaning: self.meaning,
            ..Self::new::<T>(self.kind, self.payload, self.holds)
        }
    }

    /// Says whether the type holds an integer that is not meant to wrap.
    #[must_use]
    pub const fn with_integer(mut self, has_integer: bool) -> Self {
        self.holds.integer = has_integer;
        self
    }

    /// A field with `#[mpi(skip)]`.
    pub const fn skipped<T>() -> Self {
        Self::new::<T>(
            Kind::Skipped,
            0,
            Holds {
                skipped: true,
                ..Holds::NOTHING
            },
        )
    }

    /// A field with `#[mpi(unsafe(bytes))]`.
    ///
    /// # Safety
    ///
    /// The bytes of a `T` must mean the same in every process of one build.
    pub const unsafe fn bytes<T: Bitwise>() -> Self {
        Self::basic::<T>(Basic::BYTE)
    }

    /// The array `T`.
    pub const fn array<T: Array>(element: &'static Self) -> Self {
        Self::new::<T>(
            Kind::Array {
                len: T::LEN,
                element,
            },
            T::LEN * element.payload,
            element.holds,
        )
    }

    /// The struct or tuple `T`, with its fields in declaration order.
    pub const fn structure<T>(members: &'static [Member]) -> Self {
        let (mut payload, mut holds) = (0, Holds::NOTHING);
        let mut rest = members;
        while let [member, later @ ..] = rest {
            payload += member.shape.payload;
            holds = holds.and(member.shape.holds);
            rest = later;
        }
        Self::new::<T>(
            Kind::Struct {
                members,
                as_bytes: false,
            },
            payload,
            holds,
        )
    }

    /// This struct with `#[mpi(bytes)]`.
    #[must_use]
    pub const fn as_bytes(mut self) -> Self {
        assert!(
            !self.holds.foreign,
            "`#[mpi(bytes)]` would override the datatype of a nested field that only has rsmpi's \
             `Equivalence`; remove `bytes`, or use this crate's derive on that field's type"
        );
        if let Kind::Struct { as_bytes, .. } = &mut self.kind {
            *as_bytes = true;
        }
        self.payload = self.size;
        self
    }

    /// The enum `T` without data, which travels as an integer where MPI has one of its size.
    pub const fn discriminant<T: WithoutData>() -> Self {
        let signed = matches!(T::IS_REPR_SIGNED, Some(true));
        Self::basic::<T>(match size_of::<T>() {
            size @ (1 | 2 | 4 | 8) if signed => Basic::Signed(size),
            size @ (1 | 2 | 4 | 8) => Basic::Unsigned(size),
            _ => Basic::BYTE,
        })
        .meaning(Meaning::Variant(const { &Variants::of::<T>() }))
    }

    /// The enum `T` with these fields in its variants. It travels as bytes, because only the
    /// compiler knows where its tag is.
    pub const fn variants<T>(mut fields: &[Self]) -> Self {
        let holds = Self::hold(fields);
        assert!(
            !holds.owner,
            "an enum or `Option` is sent as bytes, which would duplicate what a field that only has \
             rsmpi's `Equivalence` and needs `Drop` owns; leave it out with `#[mpi(skip)]`"
        );
        let mut shape = Self::new::<T>(Kind::Basic(Basic::BYTE), size_of::<T>(), holds);
        while let [field, later @ ..] = fields {
            (shape.variants, fields) = (mix(shape.variants, field.digest()), later);
        }
        shape.meaning(Meaning::WITH_DATA)
    }

    /// Adds to the digest of an enum the `names` of its variants and their fields, and those
    /// `discriminants` that are written out.
    #[must_use]
    pub const fn declaring(mut self, names: &str, mut discriminants: &[u128]) -> Self {
        self.variants = mix_text(self.variants, names);
        while let [first, later @ ..] = discriminants {
            self.variants = mix(mix(self.variants, *first as u64), (*first >> 64) as u64);
            discriminants = later;
        }
        self
    }

    /// A hash of every field's name, offset and kind, and of every variant. Ranks compare this hash to notice different
    /// builds of a type.
    pub(crate) const fn digest(&self) -> u64 {
        let kind = match self.kind {
            Kind::Skipped => 0,
            Kind::Foreign(_) => 1,
            Kind::Basic(Basic::Signed(_)) => 2,
            Kind::Basic(Basic::Unsigned(_)) => 3,
            Kind::Basic(Basic::Float(_)) => 4,
            Kind::Basic(_) => 5,
            Kind::Array { element, .. } => element.digest(),
            Kind::Struct { mut members, .. } => {
                let mut hash = 6;
                while let [member, later @ ..] = members {
                    hash = mix(mix(hash, member.offset as u64), member.shape.digest());
                    hash = mix_text(hash, member.name);
                    members = later;
                }
                hash
            }
        };
        mix(mix(kind, self.size as u64), self.variants)
    }

    /// Whether none of `shapes` leaves anything out.
    pub const fn all_whole(shapes: &[Self]) -> bool {
        !Self::hold(shapes).skipped
    }

    const fn hold(mut shapes: &[Self]) -> Holds {
        let mut holds = Holds::NOTHING;
        while let [shape, later @ ..] = shapes {
            holds = holds.and(shape.holds);
            shapes = later;
        }
        holds
    }
}

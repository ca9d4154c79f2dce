//! What a type's bytes mean outside this build. A message needs none of this, but a file does.

use std::mem::ManuallyDrop;

/// What a shape's `Kind`, which is how MPI sees a type, does not tell. Users' files depend on each type's meaning, so
/// a meaning may never change.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// The `Kind` tells it all: the type is a number, a `bool`, an array or a struct, or the field is skipped.
    AsKind,
    /// An integer of any size, up to 128 bits.
    Integer {
        /// Whether it can be negative.
        is_signed: bool,
        /// Whether 0 is invalid.
        is_non_zero: bool,
    },
    /// A `char`.
    Char,
    /// A float of 16 bits, as IEEE 754 has it.
    Half,
    /// Bytes that are all initialised, and may have any values.
    Raw,
    /// An array of columns, each of which is an array.
    Matrix,
    /// An enum without data.
    Variant(&'static Variants),
    /// Only this build understands the bytes. The text says why and gives the fix, in a sentence that starts with "it".
    Opaque(&'static str),
}

/// An enum without data. The derive implements this, so that nothing depends on where the compiler puts the tag.
pub trait WithoutData: Sized {
    /// The size of the integer that `#[repr(...)]` names, or else 1.
    const REPR_SIZE: usize;
    /// Whether `#[repr(...)]` names a signed integer. `None` if it names no integer.
    const IS_REPR_SIGNED: Option<bool>;
    /// The discriminant of each variant, where it is written out.
    const WRITTEN: &'static [Option<i128>];

    /// The variant's place in the declaration.
    fn place(&self) -> usize;

    /// The variant at that `place` in the declaration.
    fn at(place: usize) -> Self;
}

/// The last arm of [`WithoutData::at`].
pub fn no_variant() -> ! {
    unreachable!("a place comes from the list of the enum's variants")
}

/// The items of [`WithoutData`] for one enum, with the type erased.
pub struct Variants {
    /// As [`WithoutData::REPR_SIZE`].
    pub repr_size: usize,
    /// As [`WithoutData::IS_REPR_SIGNED`].
    pub is_repr_signed: Option<bool>,
    /// As [`WithoutData::WRITTEN`].
    pub written: &'static [Option<i128>],
    /// Gives the place of the variant at an address, which must hold the enum and need not be aligned.
    pub read: unsafe fn(*const u8) -> usize,
    /// Writes the variant of a place to an address, which must be room for the enum and need not be aligned.
    pub write: unsafe fn(usize, *mut u8),
}

impl Variants {
    pub(super) const fn of<T: WithoutData>() -> Self {
        unsafe fn read<T: WithoutData>(address: *const u8) -> usize {
            // SAFETY: the caller has promised that the address holds a `T`. The copy is never dropped.
            ManuallyDrop::new(unsafe { address.cast::<T>().read_unaligned() }).place()
        }
        unsafe fn write<T: WithoutData>(place: usize, address: *mut u8) {
            // SAFETY: the caller has promised that the address is room for a `T`.
            unsafe { address.cast::<T>().write_unaligned(T::at(place)) }
        }
        Self {
            repr_size: T::REPR_SIZE,
            is_repr_signed: T::IS_REPR_SIGNED,
            written: T::WRITTEN,
            read: read::<T>,
            write: write::<T>,
        }
    }
}

impl Meaning {
    pub(super) const PRIVATE: Self = Self::Opaque(
        "it is sent as bytes whose layout is private, as a `Duration` or a field with `#[mpi(unsafe(bytes))]` is; \
         store numbers instead, or use `#[mpi(pod)]` if the type is `bytemuck::Pod`",
    );
    pub(super) const WITH_DATA: Self = Self::Opaque(
        "it is an `Option` or an enum with data, whose layout only this build knows; store a `bool` or an enum \
         without data, beside a field for the value",
    );
    pub(super) const FOREIGN: Self = Self::Opaque(
        "it only has rsmpi's `Equivalence`, which names no fields; use this crate's derive on its type, and on a \
         type parameter the bound `Wire` in place of `Equivalence`",
    );
    pub(super) const UNINIT: Self =
        Self::Opaque("it is a `MaybeUninit`, which may hold no value; store the value itself");

    pub(super) const SIGNED: Self = Self::integer(true, false);
    pub(super) const UNSIGNED: Self = Self::integer(false, false);
    pub(super) const NON_ZERO_SIGNED: Self = Self::integer(true, true);
    pub(super) const NON_ZERO_UNSIGNED: Self = Self::integer(false, true);

    const fn integer(is_signed: bool, is_non_zero: bool) -> Self {
        Self::Integer {
            is_signed,
            is_non_zero,
        }
    }
}

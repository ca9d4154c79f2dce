//! `Wire` and `Whole` for the types of other crates, each behind the feature of its name.

#[cfg(feature = "complex")]
mod complex {
    use crate::layout::shape::{Basic, Kind, Shape};
    use crate::layout::wire::{Whole, Wire, composite};

    // `Complex` is `repr(C)`. Of floats it has the datatype that rsmpi and C give it.
    composite!([T] num_complex::Complex<T>, holding T, if Wire => match T::__SHAPE.kind {
        Kind::Basic(Basic::Float(size)) => Shape::number::<Self>(Basic::Complex(2 * size)).meaning(T::__SHAPE.meaning),
        _ => Shape::array::<[T; 2]>(const { &T::__SHAPE }).wrapped::<Self>(),
    });
}

#[cfg(feature = "half")]
mod half {
    use crate::layout::meaning::Meaning;
    use crate::layout::shape::{Basic, Shape};
    use crate::layout::wire::{Whole, Wire};

    macro_rules! halves {
        ($($ty:ty => $meaning:expr),+) => {$(
            // SAFETY: the type is a transparent `u16`, which MPI must not do arithmetic on.
            unsafe impl Wire for $ty {
                const __SHAPE: Shape = Shape::basic::<Self>(Basic::Unsigned(2)).meaning($meaning);
            }
            // SAFETY: the shape covers every byte.
            unsafe impl Whole for $ty {}
        )+};
    }

    halves!(half::f16 => Meaning::Half, half::bf16 => Meaning::Raw);
}

#[cfg(feature = "nalgebra")]
mod nalgebra {
    use crate::layout::meaning::Meaning;
    use crate::layout::shape::{Member, Shape};
    use crate::layout::wire::{Whole, Wire, composite};
    use nalgebra::{
        Isometry, Point, Quaternion, Rotation, SMatrix, Scalar, Scale, Translation, Unit,
    };
    use std::mem::offset_of;

    /// The shape of `T`, whose only field is a `Held`.
    const fn only<T, Held: Wire>() -> Shape {
        assert!(size_of::<T>() == size_of::<Held>());
        Held::__SHAPE.wrapped::<T>()
    }

    composite!([T, const R: usize, const C: usize] SMatrix<T, R, C>, holding T, if Wire => only::<Self, [[T; R]; C]>().meaning(Meaning::Matrix));
    composite!([T, const D: usize] Rotation<T, D>, holding T, if Wire => only::<Self, [[T; D]; D]>().meaning(Meaning::Matrix));
    composite!([T: Scalar, const D: usize] Point<T, D>, holding T, if Wire => only::<Self, [T; D]>());
    composite!([T, const D: usize] Translation<T, D>, holding T, if Wire => only::<Self, [T; D]>());
    composite!([T, const D: usize] Scale<T, D>, holding T, if Wire => only::<Self, [T; D]>());
    composite!([T] Quaternion<T>, holding T, if Wire => only::<Self, [T; 4]>());
    composite!([T] Unit<T>, holding T, if Wire => only::<Self, T>());
    composite!([T, R, const D: usize] Isometry<T, R, D>, holding T R, if Wire => Shape::structure::<Self>(&[
        Member::new("rotation", offset_of!(Self, rotation), R::__SHAPE),
        Member::new("translation", offset_of!(Self, translation), Translation::<T, D>::__SHAPE),
    ]));
}

#[cfg(feature = "uom")]
mod uom {
    use crate::layout::shape::Shape;
    use crate::layout::wire::{Whole, Wire};
    use uom::Conversion;
    use uom::num::Num;
    use uom::si::{Dimension, Quantity, Units};

    // SAFETY: a quantity is a transparent wrapper of its value.
    unsafe impl<D: Dimension + ?Sized, U: Units<V> + ?Sized, V: Num + Conversion<V> + Wire> Wire
        for Quantity<D, U, V>
    {
        const __SHAPE: Shape = V::__SHAPE.wrapped::<Self>();
    }

    // SAFETY: the value leaves nothing out, and a quantity holds nothing else.
    unsafe impl<D: Dimension + ?Sized, U: Units<V> + ?Sized, V: Num + Conversion<V> + Whole> Whole
        for Quantity<D, U, V>
    {
    }
}

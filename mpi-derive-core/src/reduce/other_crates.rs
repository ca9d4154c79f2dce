//! The rules for the types of other crates, each behind the feature of its name.
//!
//! Without a feature, `sum` falls back on `+=`. The rules here give the same values, short of
//! overflow, so turning one on changes no right result. That is why a matrix has no `prod` here: its `*=` is not elementwise.

/// Calls the macro with each rule's trait and method.
#[cfg(any(feature = "nalgebra", feature = "ndarray", feature = "uom"))]
macro_rules! for_sum_min_max {
    ($then:ident) => {
        $then!(rule::Sum, sum);
        $then!(rule::Min, min);
        $then!(rule::Max, max);
    };
}

#[cfg(any(feature = "complex", feature = "nalgebra", feature = "uom"))]
mod transparent {
    use crate::reduce::by::{Rule, Visitor};
    use crate::reduce::facts::Facts;
    use std::marker::PhantomData;
    use std::ptr;

    /// A `rule` for `Inner`, as one for `T`.
    ///
    /// # Safety
    ///
    /// A `T` must be laid out as an `Inner`, and may hold any value of it.
    #[inline(always)]
    pub(super) unsafe fn transparent<T, Inner>(rule: impl Rule<Inner>) -> impl Rule<T> {
        const { assert!(size_of::<T>() == size_of::<Inner>()) };
        Transparent(rule, PhantomData)
    }

    struct Transparent<Inner, R>(R, PhantomData<fn(Inner)>);

    impl<Inner, R: Copy> Clone for Transparent<Inner, R> {
        fn clone(&self) -> Self {
            *self
        }
    }

    impl<Inner, R: Copy> Copy for Transparent<Inner, R> {}

    // SAFETY: only `transparent` makes one, for a `T` that is an `Inner`. These rules skip nothing.
    unsafe impl<T, Inner, R: Rule<Inner>> Rule<T> for Transparent<Inner, R> {
        const FACTS: Facts = R::FACTS;

        #[inline(always)]
        fn combine(self, value: &mut T, later: &T) {
            // SAFETY: a `T` is laid out as an `Inner` and may hold any, as `transparent` demands. The borrow carries over.
            let value = unsafe { &mut *ptr::from_mut(value).cast() };
            // SAFETY: likewise.
            let later = unsafe { &*ptr::from_ref(later).cast() };
            self.0.combine(value, later);
        }

        #[inline(always)]
        unsafe fn walk(self, visitor: &mut impl Visitor) {
            // SAFETY: a visitor at a `T` is at an `Inner`.
            unsafe { self.0.walk(visitor) }
        }
    }
}

#[cfg(feature = "complex")]
mod complex {
    use super::transparent::transparent;
    use crate::reduce::by::{self, Rule, facts_of};
    use crate::reduce::containers::reach;
    use crate::reduce::flat::overflow;
    use crate::reduce::numbers::on_numbers;
    use crate::reduce::rule;
    use crate::reduce::whole::Known;
    use num_complex::Complex;
    use std::num::Wrapping;

    reach!(rule::Sum, sum, [T: rule::Sum] Complex<T>, {
        // SAFETY: a complex number is `repr(C)`, and two `T`s of any values.
        unsafe { transparent(<[T; 2] as rule::Sum>::__rule()) }
    });

    macro_rules! products {
        ($($ty:ty),+) => {
            on_numbers!(Prod prod, commutative true, Known [Complex<f32>, Complex<f64>, $(Complex<Wrapping<$ty>>),+] |a, b| a * b);
            $(on_numbers!(Prod prod, commutative true, Known [Complex<$ty>] |a, b| {
                let product = || Some(Self::new(
                    a.re.checked_mul(b.re)?.checked_sub(a.im.checked_mul(b.im)?)?,
                    a.re.checked_mul(b.im)?.checked_add(a.im.checked_mul(b.re)?)?,
                ));
                product().unwrap_or_else(|| overflow::<$ty>("prod"))
            });)+
        };
    }

    products!(
        i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
    );
}

#[cfg(feature = "half")]
mod half {
    use crate::reduce::by::{self, Rule};
    use crate::reduce::numbers::on_numbers;
    use crate::reduce::rule;
    use crate::reduce::whole::Known;
    use half::{bf16, f16};

    // Every value of these is an `f32`, so `min` and `max` are exactly those of the floats.
    on_numbers!(Sum sum, commutative true, Known [f16, bf16] |a, b| a + b);
    on_numbers!(Min min, commutative true, Known [f16, bf16] |a, b| Self::from_f32(as_f32(by::Min, a.to_f32(), b.to_f32())));
    on_numbers!(Max max, commutative true, Known [f16, bf16] |a, b| Self::from_f32(as_f32(by::Max, a.to_f32(), b.to_f32())));

    #[inline]
    fn as_f32(rule: impl Rule<f32>, mut earlier: f32, later: f32) -> f32 {
        rule.combine(&mut earlier, &later);
        earlier
    }
}

#[cfg(feature = "nalgebra")]
mod nalgebra {
    use super::transparent::transparent;
    use crate::reduce::by::{Listing, Rule, Sequence, Visitor, facts_of};
    use crate::reduce::containers::{Each, reach};
    use crate::reduce::facts::Facts;
    use crate::reduce::flat::combine_each;
    use crate::reduce::rule;
    use nalgebra::{Dim, Matrix, Point, Quaternion, RawStorageMut, SMatrix, Scalar, VecStorage};

    type Dynamic<T, Rows, Columns> = Matrix<T, Rows, Columns, VecStorage<T, Rows, Columns>>;

    // SAFETY: the facts and the walk are those of a sequence.
    unsafe impl<T, R: Rule<T>, Rows: Dim, Columns: Dim> Rule<Dynamic<T, Rows, Columns>> for Each<R>
    where
        VecStorage<T, Rows, Columns>: RawStorageMut<T, Rows, Columns>,
    {
        const FACTS: Facts = Facts::sequence::<Dynamic<T, Rows, Columns>>(&R::FACTS);

        fn combine(self, value: &mut Dynamic<T, Rows, Columns>, later: &Dynamic<T, Rows, Columns>) {
            assert_eq!(value.shape(), later.shape(), "the matrices' shapes differ");
            combine_each(self.0, value.data.as_mut_slice(), later.data.as_slice());
        }

        unsafe fn walk(self, visitor: &mut impl Visitor) {
            // SAFETY: the visitor is at this matrix.
            unsafe { visitor.sequence::<Dynamic<T, Rows, Columns>, R>(self.0) }
        }
    }

    // SAFETY: the slice is the matrix's elements, column by column.
    unsafe impl<T, Rows: Dim, Columns: Dim> Sequence for Dynamic<T, Rows, Columns>
    where
        VecStorage<T, Rows, Columns>: RawStorageMut<T, Rows, Columns>,
    {
        type Element = T;

        fn list(&mut self, out: &mut impl Listing) {
            let shape = [self.nrows(), self.ncols()];
            out.add_slice(&shape, self.data.as_mut_slice());
        }
    }

    macro_rules! rule {
        ($rule:path, $method:ident) => {
            rule!($rule, $method, [const R: usize, const C: usize] SMatrix<T, R, C> as [[T; R]; C]);
            rule!($rule, $method, [const D: usize] Point<T, D> as [T; D]);
            rule!($rule, $method, [] Quaternion<T> as [T; 4]);
            reach!($rule, $method, [T: $rule, R: Dim, C: Dim] Dynamic<T, R, C>
                where [VecStorage<T, R, C>: RawStorageMut<T, R, C>], Each(T::__rule()));
        };
        ($rule:path, $method:ident, [$($params:tt)*] $ty:ty as $array:ty) => {
            reach!($rule, $method, [T: $rule + Scalar, $($params)*] $ty, {
                // SAFETY: the type's only data is this array, whose elements may have any values.
                unsafe { transparent(<$array as $rule>::__rule()) }
            });
        };
    }

    for_sum_min_max!(rule);
}

#[cfg(feature = "ndarray")]
mod ndarray {
    use crate::reduce::by::{Listing, Rule, Sequence, Visitor, facts_of};
    use crate::reduce::containers::{Each, reach};
    use crate::reduce::facts::Facts;
    use crate::reduce::flat::combine_each;
    use crate::reduce::rule;
    use ndarray::{Array, Dimension};

    // SAFETY: the facts and the walk are those of a sequence.
    unsafe impl<T, R: Rule<T>, D: Dimension> Rule<Array<T, D>> for Each<R> {
        const FACTS: Facts = Facts::sequence::<Array<T, D>>(&R::FACTS);

        fn combine(self, value: &mut Array<T, D>, later: &Array<T, D>) {
            assert_eq!(value.shape(), later.shape(), "the arrays' shapes differ");
            match value.as_slice_mut().zip(later.as_slice()) {
                Some((values, later)) => combine_each(self.0, values, later),
                None => value.zip_mut_with(later, |value, later| self.0.combine(value, later)),
            }
        }

        unsafe fn walk(self, visitor: &mut impl Visitor) {
            // SAFETY: the visitor is at this array.
            unsafe { visitor.sequence::<Array<T, D>, R>(self.0) }
        }
    }

    // SAFETY: the rows are the array's elements, and an owned array has each once.
    unsafe impl<T, D: Dimension> Sequence for Array<T, D> {
        type Element = T;

        fn list(&mut self, out: &mut impl Listing) {
            let shape = self.raw_dim();
            if let Some(elements) = self.as_slice_mut() {
                return out.add_slice(shape.slice(), elements);
            }
            // Ranks may keep one array in different orders, so the order here is that of the indices.
            out.start(shape.slice());
            for mut row in self.rows_mut() {
                out.add_row(row.as_mut_ptr(), row.len(), row.strides()[0]);
            }
        }
    }

    macro_rules! rule {
        ($rule:path, $method:ident) => {
            reach!($rule, $method, [T: $rule, D: Dimension] Array<T, D>, Each(T::__rule()));
        };
    }

    for_sum_min_max!(rule);
}

#[cfg(feature = "uom")]
mod uom {
    use super::transparent::transparent;
    use crate::reduce::by::{Rule, facts_of};
    use crate::reduce::containers::reach;
    use crate::reduce::rule;
    use uom::Conversion;
    use uom::num::Num;
    use uom::si::{Dimension, Quantity, Units};

    macro_rules! rule {
        ($rule:path, $method:ident) => {
            reach!($rule, $method, [D: Dimension + ?Sized, U: Units<V> + ?Sized, V: Num + Conversion<V> + $rule] Quantity<D, U, V>, {
                // SAFETY: a quantity is a transparent wrapper of any value.
                unsafe { transparent(V::__rule()) }
            });
        };
    }

    for_sum_min_max!(rule);
}

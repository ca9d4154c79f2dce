//! The rules for the types of other crates, each behind the feature of its name.
//!
//! Without a feature, `sum` falls back on `+=`. The rules here give the same values, short of
//! overflow, so turning one on changes no right result. That is why a matrix has no `prod` here: its `*=` is not elementwise.

/// Calls the macro with each rule's trait and method.
#[cfg(any(feature = "nalgebra", feature = "ndarray", feature = "uom"))]
macro_rules! for_sum_min_max {
    ($then:ident) => {
        $then!(Sum sum);
        $then!(Min min);
        $then!(Max max);
    };
}

#[cfg(feature = "complex")]
mod complex {
    use crate::reduce::by;
    use crate::reduce::numbers::{commutative, overflow};
    use crate::reduce::plan::Plan;
    use crate::reduce::rule::{Prod, Sum};
    use num_complex::Complex;
    use std::num::Wrapping;

    impl<T: Sum> Sum for Complex<T> {
        const COMMUTATIVE: bool = T::COMMUTATIVE;
        // SAFETY: a complex number is `repr(C)`, and two `T`s of any values.
        const __PLAN: Plan<Self> = unsafe { Plan::new(<[T; 2] as Sum>::__PLAN.node) };

        #[inline]
        fn sum(&mut self, later: &Self) {
            self.re.sum(&later.re);
            self.im.sum(&later.im);
        }
    }

    commutative!(plain [Complex<f32>, Complex<f64>] {
        Prod prod |a, b| a * b;
    });

    macro_rules! integers {
        ($($ty:ty),+) => {$(
            commutative!(plain [Complex<$ty>] {
                Prod prod |a, b| {
                    let product = || Some(Self::new(
                        a.re.checked_mul(b.re)?.checked_sub(a.im.checked_mul(b.im)?)?,
                        a.re.checked_mul(b.im)?.checked_add(a.im.checked_mul(b.re)?)?,
                    ));
                    product().unwrap_or_else(|| overflow::<$ty>("prod"))
                };
            });
            commutative!(plain [Complex<Wrapping<$ty>>] {
                Prod prod |a, b| a * b;
            });
        )+};
    }

    integers!(
        i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
    );
}

#[cfg(feature = "half")]
mod half {
    use crate::reduce::by;
    use crate::reduce::numbers::commutative;
    use crate::reduce::plan::Plan;
    use crate::reduce::rule::{Max, Min, Sum};
    use half::{bf16, f16};

    // Every value of these is an `f32`, so `min` and `max` are exactly those of the floats.
    commutative!(plain [f16, bf16] {
        Sum sum |a, b| a + b;
        Min min |a, b| Self::from_f32(by_rule(Min::min, a.to_f32(), b.to_f32()));
        Max max |a, b| Self::from_f32(by_rule(Max::max, a.to_f32(), b.to_f32()));
    });

    #[inline]
    fn by_rule(rule: fn(&mut f32, &f32), mut earlier: f32, later: f32) -> f32 {
        rule(&mut earlier, &later);
        earlier
    }
}

#[cfg(feature = "nalgebra")]
mod nalgebra {
    use crate::reduce::by::{self, Each};
    use crate::reduce::containers::reach;
    use crate::reduce::leaf::{Combine, Sequence};
    use crate::reduce::plan::{Listing, Plan, Ruled};
    use crate::reduce::{rule, values};
    use nalgebra::{Dim, Matrix, Point, Quaternion, RawStorageMut, SMatrix, Scalar, VecStorage};

    type Dynamic<T, Rows, Columns> = Matrix<T, Rows, Columns, VecStorage<T, Rows, Columns>>;

    macro_rules! like_arrays {
        ($([$($params:tt)*] $ty:ty => $array:ty, by $rule:ty;)+) => {$(
            impl<T: Ruled<R> + Scalar, R, $($params)*> Ruled<Each<R>> for $ty {
                const PLAN: Plan<Self> = {
                    assert!(size_of::<Self>() == size_of::<$array>());
                    // SAFETY: the type's only data is this array, whose elements may have any values.
                    unsafe { Plan::new(<$array as Ruled<$rule>>::PLAN.node) }
                };
            }
        )+};
    }

    like_arrays! {
        [const M: usize, const N: usize] SMatrix<T, M, N> => [[T; M]; N], by Each<Each<R>>;
        [const D: usize] Point<T, D> => [T; D], by Each<R>;
        [] Quaternion<T> => [T; 4], by Each<R>;
    }

    impl<T: Ruled<R>, R, Rows: Dim, Columns: Dim> Ruled<Each<R>> for Dynamic<T, Rows, Columns>
    where
        VecStorage<T, Rows, Columns>: RawStorageMut<T, Rows, Columns>,
    {
        const PLAN: Plan<Self> = Plan::sequence::<Each<R>, R>();
    }

    impl<T: Ruled<R>, R, Rows: Dim, Columns: Dim> Combine<Dynamic<T, Rows, Columns>> for Each<R>
    where
        VecStorage<T, Rows, Columns>: RawStorageMut<T, Rows, Columns>,
    {
        const COMMUTATIVE: bool = T::PLAN.node.commutative;

        fn combine(value: &mut Dynamic<T, Rows, Columns>, later: &Dynamic<T, Rows, Columns>) {
            assert_eq!(value.shape(), later.shape(), "the matrices' shapes differ");
            values::combine_each::<R, T>(value.data.as_mut_slice(), later.data.as_slice());
        }
    }

    // SAFETY: the slice is the matrix's elements, column by column.
    unsafe impl<T, Rows: Dim, Columns: Dim> Sequence for Dynamic<T, Rows, Columns>
    where
        VecStorage<T, Rows, Columns>: RawStorageMut<T, Rows, Columns>,
    {
        type Element = T;

        fn list(&mut self, out: &mut Listing) {
            out.add_shape(&[self.nrows(), self.ncols()]);
            out.add_elements(self.data.as_mut_slice());
        }
    }

    macro_rules! rule {
        ($rule:ident $method:ident) => {
            reach!(rule::$rule, $rule, $method, [T: rule::$rule + Scalar, const R: usize, const C: usize] SMatrix<T, R, C>);
            reach!(rule::$rule, $rule, $method, [T: rule::$rule + Scalar, const D: usize] Point<T, D>);
            reach!(rule::$rule, $rule, $method, [T: rule::$rule + Scalar] Quaternion<T>);
            reach!(rule::$rule, $rule, $method, [T: rule::$rule, R: Dim, C: Dim] Dynamic<T, R, C>
                where VecStorage<T, R, C>: RawStorageMut<T, R, C>);
        };
    }

    for_sum_min_max!(rule);
}

#[cfg(feature = "ndarray")]
mod ndarray {
    use crate::reduce::by::{self, Each};
    use crate::reduce::containers::reach;
    use crate::reduce::leaf::{Combine, Sequence};
    use crate::reduce::plan::{Listing, Plan, Ruled, Strip};
    use crate::reduce::{rule, values};
    use ndarray::{Array, Dimension};

    impl<T: Ruled<R>, R, D: Dimension> Ruled<Each<R>> for Array<T, D> {
        const PLAN: Plan<Self> = Plan::sequence::<Each<R>, R>();
    }

    impl<T: Ruled<R>, R, D: Dimension> Combine<Array<T, D>> for Each<R> {
        const COMMUTATIVE: bool = T::PLAN.node.commutative;

        fn combine(value: &mut Array<T, D>, later: &Array<T, D>) {
            assert_eq!(value.shape(), later.shape(), "the arrays' shapes differ");
            match value.as_slice_mut().zip(later.as_slice()) {
                Some((values, later)) => values::combine_each::<R, T>(values, later),
                None => value.zip_mut_with(later, values::combine::<R, T>),
            }
        }
    }

    // SAFETY: the rows are the array's elements, and an owned array has each once.
    unsafe impl<T, D: Dimension> Sequence for Array<T, D> {
        type Element = T;

        fn list(&mut self, out: &mut Listing) {
            out.add_shape(self.shape());
            if let Some(elements) = self.as_slice_mut() {
                return out.add_elements(elements);
            }
            // Ranks may keep one array in different orders, so the order here is that of the indices.
            out.strips
                .extend(self.rows_mut().into_iter().map(|mut row| Strip {
                    len: row.len(),
                    // A stride can be negative, and addresses are worked out modulo their range.
                    stride: (row.strides()[0] as usize).wrapping_mul(size_of::<T>()),
                    start: row.as_mut_ptr().cast(),
                }));
        }
    }

    macro_rules! rule {
        ($rule:ident $method:ident) => {
            reach!(rule::$rule, $rule, $method, [T: rule::$rule, D: Dimension] Array<T, D>);
        };
    }

    for_sum_min_max!(rule);
}

#[cfg(feature = "uom")]
mod uom {
    use crate::reduce::plan::Plan;
    use crate::reduce::rule;
    use uom::Conversion;
    use uom::num::Num;
    use uom::si::{Dimension, Quantity, Units};

    macro_rules! rule {
        ($rule:ident $method:ident) => {
            #[diagnostic::do_not_recommend]
            impl<D, U, V> rule::$rule for Quantity<D, U, V>
            where
                D: Dimension + ?Sized,
                U: Units<V> + ?Sized,
                V: Num + Conversion<V> + rule::$rule,
            {
                const COMMUTATIVE: bool = V::COMMUTATIVE;
                // SAFETY: a quantity is a transparent wrapper of any value.
                const __PLAN: Plan<Self> = unsafe { Plan::new(V::__PLAN.node) };

                #[inline]
                fn $method(&mut self, later: &Self) {
                    rule::$rule::$method(&mut self.value, &later.value);
                }
            }
        };
    }

    for_sum_min_max!(rule);
}

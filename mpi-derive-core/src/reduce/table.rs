//! The rules that are traits, a row each. To add one, add its row here and its word to the macros' `syntax.rs`.

/// Calls the macro with each row, which has the trait's docs, name and method, and then:
///
/// - `errors`: what the compiler says of a type that lacks the trait (`rule.rs`).
/// - `reaches`: the containers that it goes into, besides `Option`s and maps (`containers.rs`).
/// - `combines`: the result for each list of types, which is commutative (`numbers.rs`). `Known` marks
///   them as plain data, and `Number` as having a loop in `flat.rs` too.
/// - `identity`: the value that changes nothing, for each list of types, unless it is their `Default` (`reducers/`).
macro_rules! for_each_rule {
    ($then:ident) => {
        for_each_rule!($then: i8, i16, i32, u8, u16, u32; i64, i128, isize, u64, u128, usize);
    };
    // The `$long` integers get no loop for `prod`, as no vector instruction gives the high half of their products.
    ($then:ident: $($short:ty),+; $($long:ty),+) => {
        for_each_rule!($then: $($short),+; $($long),+; $($short,)+ $($long),+);
    };
    ($then:ident: $($short:ty),+; $($long:ty),+; $($int:ty),+) => {
        $then! {
            /// `#[reduce(sum)]`. An integer that [overflows](crate::manual::reduce#overflow) panics.
            Sum sum {
                errors [
                    message = "`sum` can't combine values of `{Self}`",
                    note = "`sum` takes numbers; for a `bool`, use `or`, `and` or `xor`, and for a `String`, `concat`",
                    note = "a generic field, and so `Sum(x)`, never falls back on `+=`; name the concrete type in a field, turn on our feature for it (`nalgebra`, `ndarray`, `half`, `uom`), or use `all_reduce_with`",
                ]
                reaches [sequences tuples]
                combines [
                    Number [$($int),+] |a, b| a.checked_add(b).unwrap_or_else(|| overflow::<Self>("sum"));
                    Number [f32, f64] |a, b| a + b;
                    Known [Duration, $(Wrapping<$int>),+] |a, b| a + b;
                ]
                identity []
            }
        }
        $then! {
            /// `#[reduce(prod)]`. An integer that [overflows](crate::manual::reduce#overflow) panics.
            Prod prod {
                errors [
                    message = "`prod` can't combine values of `{Self}`",
                    note = "`prod` takes numbers; for a `bool`, use `and`",
                    note = "a generic field, and so `Prod(x)`, never falls back on `*=`; name the concrete type in a field, or use `all_reduce_with`",
                ]
                reaches [sequences tuples]
                combines [
                    Number [$($short),+] |a, b| a.checked_mul(b).unwrap_or_else(|| overflow::<Self>("prod"));
                    Known [$($long),+] |a, b| a.checked_mul(b).unwrap_or_else(|| overflow::<Self>("prod"));
                    Known [f32, f64, $(Wrapping<$int>),+] |a, b| a * b;
                ]
                identity [[$($int),+] 1; [f32, f64] 1.0;]
            }
        }
        // On a tuple, `min` and `max` could as well mean the lexicographic order.
        //
        // Comparing floats in both orders gives the same operand twice, unless they tie. Then only the sign
        // of a zero can differ, and the bit operation picks it. Every NaN becomes the one `NAN`, so that the
        // bits don't depend on the order. None of this branches, so it vectorises.
        $then! {
            /// `#[reduce(min)]`. Among floats NaN wins, and -0 is less than +0.
            Min min {
                errors [
                    message = "`min` can't combine values of `{Self}`",
                    note = "`min` takes numbers and containers of them; for a value with its index, use `ArgMin`",
                    note = "to keep the least whole value by its `Ord`, write `#[reduce(with = std::cmp::min)]` on a `Copy` type or its field; to take the least of each field, derive `Reduce` on it with `#[reduce(min)]`, and use `nested`",
                ]
                reaches [sequences]
                combines [
                    Known [bool, char, $($int, Wrapping<$int>, NonZero<$int>),+] |a, b| Ord::min(a, b);
                    Known [f32, f64] |a, b| {
                        let bits = (if a < b { a } else { b }).to_bits() | (if b < a { b } else { a }).to_bits();
                        if a.is_nan() | b.is_nan() { Self::NAN } else { Self::from_bits(bits) }
                    };
                ]
                identity [[char, Duration, $($int),+] Self::MAX; [f32, f64] Self::INFINITY; [bool] true;]
            }
        }
        $then! {
            /// `#[reduce(max)]`. Among floats NaN wins, and -0 is less than +0.
            Max max {
                errors [
                    message = "`max` can't combine values of `{Self}`",
                    note = "`max` takes numbers and containers of them; for a value with its index, use `ArgMax`",
                    note = "to keep the greatest whole value by its `Ord`, write `#[reduce(with = std::cmp::max)]` on a `Copy` type or its field; to take the greatest of each field, derive `Reduce` on it with `#[reduce(max)]`, and use `nested`",
                ]
                reaches [sequences]
                combines [
                    Known [bool, char, $($int, Wrapping<$int>, NonZero<$int>),+] |a, b| Ord::max(a, b);
                    Known [f32, f64] |a, b| {
                        let bits = (if a > b { a } else { b }).to_bits() & (if b > a { b } else { a }).to_bits();
                        if a.is_nan() | b.is_nan() { Self::NAN } else { Self::from_bits(bits) }
                    };
                ]
                identity [[$($int),+] Self::MIN; [f32, f64] Self::NEG_INFINITY; [bool, char, Duration] Self::default();]
            }
        }
        $then! {
            /// `#[reduce(and)]`, logical or bitwise.
            And and {
                errors [
                    message = "`and` can't combine values of `{Self}`",
                    note = "`and` takes `bool` and integers; for floats, use `sum`, `prod`, `min` or `max`",
                ]
                reaches [sequences tuples]
                combines [Known [bool, $($int, Wrapping<$int>),+] |a, b| a & b;]
                identity [[$($int),+] !0; [bool] true;]
            }
        }
        $then! {
            /// `#[reduce(or)]`, logical or bitwise.
            Or or {
                errors [
                    message = "`or` can't combine values of `{Self}`",
                    note = "`or` takes `bool` and integers; for floats, use `sum`, `prod`, `min` or `max`",
                ]
                reaches [sequences tuples]
                combines [Known [bool, $($int, Wrapping<$int>),+] |a, b| a | b;]
                identity []
            }
        }
        $then! {
            /// `#[reduce(xor)]`, logical or bitwise.
            Xor xor {
                errors [
                    message = "`xor` can't combine values of `{Self}`",
                    note = "`xor` takes `bool` and integers; for floats, use `sum`, `prod`, `min` or `max`",
                ]
                reaches [sequences tuples]
                combines [Known [bool, $($int, Wrapping<$int>),+] |a, b| a ^ b;]
                identity []
            }
        }
        // These two take collections (`collections.rs`), so they stop at a `Vec`.
        $then! {
            /// `#[reduce(concat)]`, in rank order.
            Concat concat {
                errors [
                    message = "`concat` can't combine values of `{Self}`",
                    note = "`concat` takes `Vec` and `String`; for a set, use `union`",
                ]
                reaches []
                combines []
                identity []
            }
        }
        $then! {
            /// `#[reduce(union)]`. Of equal items, the lower rank's is kept.
            Union union {
                errors [
                    message = "`union` can't combine values of `{Self}`",
                    note = "`union` takes `HashSet` and `BTreeSet`; for a `Vec`, use `concat`",
                ]
                reaches []
                combines []
                identity []
            }
        }
    };
}

//! What `#[derive(Reduce)]` implements beside `Reduce`, and the helpers that its lines call.

use super::by::{ForField, Made, Rule, Visitor};
use super::facts::{Contents, Facts, PlainParts};
use super::nested::Reduce;
use crate::layout::bytes::with_room_for_two;

/// The parts of a derived type's [`Rule`] other than `combine`. They are implemented on the type itself, so that
/// `Self` means what it does in the user's fields and attributes.
///
/// # Safety
///
/// As for [`Rule`].
pub unsafe trait Derived: Reduce {
    /// As in [`Rule`].
    const FACTS: Facts;

    /// As in [`Rule`].
    #[inline]
    fn combine_owned(&mut self, later: &mut Self) {
        self.combine(later);
    }

    /// As in [`Rule`].
    #[inline]
    fn keep_skipped(&mut self, _result: &mut Self) {}

    /// # Safety
    ///
    /// As in [`Rule`].
    #[inline]
    unsafe fn walk(_visitor: &mut impl Visitor) {}
}

/// The rule of a derived type.
#[derive(Clone, Copy)]
pub struct AsDerived;

// SAFETY: `Derived` promises of its facts and its walk what `Rule` does (I2).
unsafe impl<T: Derived> Rule<T> for AsDerived {
    const FACTS: Facts = T::FACTS;

    #[inline(always)]
    fn combine(self, value: &mut T, later: &T) {
        value.combine(later);
    }

    #[inline(always)]
    fn combine_owned(self, value: &mut T, later: &mut T) {
        value.combine_owned(later);
    }

    #[inline(always)]
    fn keep_skipped(self, own: &mut T, result: &mut T) {
        own.keep_skipped(result);
    }

    #[inline(always)]
    unsafe fn walk(self, visitor: &mut impl Visitor) {
        // SAFETY: the visitor is at a `T`.
        unsafe { T::walk(visitor) }
    }
}

/// Gives the rule that [`Made`] names. The derive writes the user's paths inside this function, so it declares no
/// other name that could shadow one of theirs.
pub trait Makes<F, const NUMBER: usize> {
    /// The rule for a field of type `F`.
    fn __rule() -> impl Rule<F>;
}

// SAFETY: it only defines `rule`.
unsafe impl<F, Owner: Makes<F, NUMBER>, const NUMBER: usize> ForField<F> for Made<Owner, NUMBER> {
    #[inline(always)]
    fn rule() -> impl Rule<F> {
        Owner::__rule()
    }
}

/// The rule `R` on a field that holds its own struct. The struct's facts can't be read while they are being
/// computed, so this rule has facts of its own. `IN_SEQUENCES` says that only arrays and `Vec`s lie between the
/// field and the struct that it holds.
#[derive(Clone, Copy)]
pub struct Recursive<R, const IN_SEQUENCES: bool>(pub R);

// SAFETY: the facts claim only one thing: that the leaves are plain if the struct's other leaves are. They have a
// depth and no parts, so only `all_reduce_deep` calls `walk`, which checks that claim first.
unsafe impl<T, R: Rule<T>, const IN_SEQUENCES: bool> Rule<T> for Recursive<R, IN_SEQUENCES> {
    const FACTS: Facts = Facts {
        plain: if IN_SEQUENCES {
            PlainParts::Leaves
        } else {
            PlainParts::Unknown
        },
        depth: 1,
        contents: Contents::Recursive(|| (typeid::of::<(T, R)>(), const { &R::FACTS })),
        ..Facts::leaf::<T>(false, true)
    };

    fn combine(self, value: &mut T, later: &T) {
        self.0.combine(value, later);
    }

    fn combine_owned(self, value: &mut T, later: &mut T) {
        self.0.combine_owned(value, later);
    }

    fn keep_skipped(self, own: &mut T, result: &mut T) {
        self.0.keep_skipped(own, result);
    }

    unsafe fn walk(self, visitor: &mut impl Visitor) {
        // The macro has only seen the field's spelling, and that can mislead.
        assert!(
            !matches!(R::FACTS.plain, PlainParts::Unknown),
            "`{}` is not plain data; use `all_merge`",
            std::any::type_name::<T>()
        );
        // SAFETY: the visitor is at a `T`, which is its own only part.
        unsafe { visitor.field(self.0, "", 0) }
    }
}

/// Ends the chain of constants by which the compiler finds structs that hold each other. A derived struct with
/// a `nested` field has an inherent constant of this name, which shadows the trait's.
pub trait NoCycle {
    /// The name is all that the compiler's error about a cycle shows.
    const __STRUCTS_HOLD_EACH_OTHER_SO_COMBINE_ONE_FIELD_BY_A_WITH_FUNCTION: usize = 0;
}

impl<T: ?Sized> NoCycle for T {}

/// `Copy`, with advice for the fields of a packed struct.
#[diagnostic::on_unimplemented(
    message = "`{Self}` must be `Copy` to be reduced inside a packed struct",
    label = "can't be borrowed where it is, as it may be unaligned",
    note = "derive `Clone` and `Copy` for it, or add `#[reduce(skip)]`"
)]
pub trait Unaligned: Copy {}

#[diagnostic::do_not_recommend]
impl<T: Copy> Unaligned for T {}

/// Combines two fields of packed structs, which can't be borrowed.
#[inline(always)]
pub fn combined<T: Unaligned>(mut value: T, later: T, combine: impl FnOnce(&mut T, &T)) -> T {
    combine(&mut value, &later);
    value
}

/// Runs `keep` on two fields of packed structs, which need not be `Copy` if they are skipped.
///
/// # Safety
///
/// `own` and `result` must be two different values that may be written. `keep` must not panic, unless `T` is
/// `Copy`.
#[inline]
pub unsafe fn keep_unaligned<T>(own: *mut T, result: *mut T, keep: impl FnOnce(&mut T, &mut T)) {
    with_room_for_two(|a: *mut T, b: *mut T| {
        let copy = |from: *mut T, to: *mut T| {
            // SAFETY: the two fields and the two rooms each have the bytes of a `T`, and may be written.
            unsafe { from.cast::<u8>().copy_to(to.cast(), size_of::<T>()) }
        };
        copy(own, a);
        copy(result, b);
        // SAFETY: the room is aligned, and holds the value of `own`, which is not used until it is put back.
        let own_copy = unsafe { &mut *a };
        // SAFETY: likewise for `result`.
        let result_copy = unsafe { &mut *b };
        keep(own_copy, result_copy);
        copy(a, own);
        copy(b, result);
    });
}

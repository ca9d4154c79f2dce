//! Takes a visitor to every leaf of a plan.
//!
//! A place in the tree is a type, so every function and offset is a constant, and a walk compiles to
//! straight-line code.

use super::plan::{Leaf, Node, Parts, Ruled, Target};
use std::marker::PhantomData;

/// Where a leaf is: in a value as Rust lays it out, and in a packed one.
#[derive(Clone, Copy)]
pub(super) struct Offsets {
    pub(super) native: usize,
    pub(super) packed: usize,
}

impl Offsets {
    const START: Self = Self {
        native: 0,
        packed: 0,
    };

    #[inline(always)]
    const fn plus(self, native: usize, packed: usize) -> Self {
        Self {
            native: self.native + native,
            packed: self.packed + packed,
        }
    }
}

/// Something to do at each leaf.
pub(super) trait Visitor: Copy + 'static {
    /// # Safety
    ///
    /// The visitor's addresses must be what its type asks for, with this leaf at these offsets.
    unsafe fn visit(self, leaf: &Leaf, at: Offsets);

    /// If it combines: which operand it writes, and the earlier and the later one's addresses at these offsets.
    #[inline(always)]
    fn operands(self, _: Offsets) -> Option<(Target, *mut u8, *mut u8)> {
        None
    }
}

/// Visits the leaves of the plan of `R` for `T`.
///
/// # Safety
///
/// The visitor's addresses must be what its type asks for, of that plan.
#[inline(always)]
pub(super) unsafe fn walk<T: Ruled<R>, R, V: Visitor>(visitor: V) {
    // SAFETY: the caller's promise.
    unsafe { const { &Step::<V>::to::<Root<T, R>>(Offsets::START) }.take(visitor, Offsets::START) }
}

/// A node of a plan, as a type.
trait Place {
    const NODE: &'static Node;
}

struct Root<T, R>(PhantomData<(T, R)>);

impl<T: Ruled<R>, R> Place for Root<T, R> {
    const NODE: &'static Node = &T::PLAN.node;
}

/// The element of the array `P`, or the `I`th field of the struct `P` after its first `N`. If there
/// is no such part, it is `P` itself, and is never visited.
struct Part<P, N, const I: usize>(PhantomData<(P, N)>);

impl<P: Place, N: Count, const I: usize> Place for Part<P, N, I> {
    const NODE: &'static Node = match P::NODE.parts {
        Parts::Elements { element, .. } => element,
        Parts::Fields(fields) if N::FIELDS + I < fields.len() => &fields[N::FIELDS + I].node,
        _ => P::NODE,
    };
}

/// A number of fields, as a type.
trait Count {
    const FIELDS: usize;
}

impl Count for () {
    const FIELDS: usize = 0;
}

impl<N: Count> Count for (N,) {
    const FIELDS: usize = N::FIELDS + GROUP;
}

/// The fields that one call of [`fields`] takes.
const GROUP: usize = 8;

/// How to get to a part. Only a function that ends up in a constant is compiled, which is what
/// stops the recursion over types where the tree ends.
#[derive(Clone, Copy)]
enum Step<V> {
    None,
    Visit(&'static Leaf, Offsets),
    Enter(unsafe fn(V, Offsets), Offsets),
}

impl<V: Visitor> Step<V> {
    const fn to<P: Place>(at: Offsets) -> Self {
        match P::NODE.parts {
            Parts::Leaf(leaf, _) => Self::Visit(leaf, at),
            Parts::Elements { .. } => Self::Enter(elements::<P, V>, at),
            Parts::Fields(_) => Self::Enter(fields::<P, (), V>, at),
        }
    }

    /// The steps to the group of fields of `P` after the first `N`, and then to the rest.
    const fn to_fields<P: Place, N: Count>() -> [Self; GROUP + 1] {
        let mut steps = [Self::None; GROUP + 1];
        let Parts::Fields(all) = P::NODE.parts else {
            return steps;
        };
        let (mut index, mut packed) = (0, 0);
        while index < all.len() && index < N::FIELDS + GROUP {
            let at = Offsets::START.plus(all[index].offset, packed);
            macro_rules! nth {
                ($($place:literal)+) => {$(
                    if index == N::FIELDS + $place {
                        steps[$place] = Self::to::<Part<P, N, $place>>(at);
                    }
                )+};
            }
            nth!(0 1 2 3 4 5 6 7);
            (index, packed) = (index + 1, packed + all[index].node.packed);
        }
        if index < all.len() {
            steps[GROUP] = Self::Enter(fields::<P, (N,), V>, Offsets::START);
        }
        steps
    }

    /// # Safety
    ///
    /// As for [`walk`], with the step's parent at `from`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn take(&self, visitor: V, from: Offsets) {
        // SAFETY: a plan only has leaves and parts that are at their offsets.
        unsafe {
            match *self {
                Self::None => {}
                Self::Visit(leaf, at) => visitor.visit(leaf, from.plus(at.native, at.packed)),
                Self::Enter(enter, at) => enter(visitor, from.plus(at.native, at.packed)),
            }
        }
    }
}

/// # Safety
///
/// As for [`walk`], with the array `P` at `at`.
#[inline(always)]
unsafe fn elements<P: Place, V: Visitor>(visitor: V, at: Offsets) {
    let step = const { &Step::<V>::to::<Part<P, (), 0>>(Offsets::START) };
    let (len, size, packed) = const {
        match P::NODE.parts {
            Parts::Elements { len, element } => (len, element.size, element.packed),
            _ => (0, 0, 0),
        }
    };
    // Floats vectorise leaf by leaf, and a few integers are quicker so.
    if const { P::NODE.summed().is_none() && P::NODE.size >= 32 }
        && let Some(flat) = const { P::NODE.dense_flat() }
        && let Some((target, earlier, later)) = visitor.operands(at)
    {
        // SAFETY: a dense array is the same row of numbers in both forms, and the visitor may write its target.
        return unsafe { (flat.combine)(target, earlier, later, len * size) };
    }
    for index in 0..len {
        // SAFETY: an array, native or packed, is its elements one after another.
        unsafe { step.take(visitor, at.plus(index * size, index * packed)) }
    }
}

/// The calls are written out, as the optimiser does not reliably inline through a loop over them.
///
/// # Safety
///
/// As for [`walk`], with the struct `P` at `at`.
#[inline(always)]
unsafe fn fields<P: Place, N: Count, V: Visitor>(visitor: V, at: Offsets) {
    let steps = const { &Step::<V>::to_fields::<P, N>() };
    macro_rules! take {
        ($($index:literal)+) => {$(
            // SAFETY: the caller's promise.
            unsafe { steps[$index].take(visitor, at) };
        )+};
    }
    take!(0 1 2 3 4 5 6 7 8);
}

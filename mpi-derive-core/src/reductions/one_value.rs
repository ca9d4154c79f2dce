//! The reductions and scans of one value, which work on a clone of it. The ranks must agree on the
//! type and the root.
//!
//! In a debug build every move of a value is a copy on the stack, and a function's frame has room for
//! all its branches. So a large clone lives on the heap, and is moved by functions that do nothing else.

use super::blocking::reduce_slice;
use super::flow::Flow;
use crate::check::call::Call;
use crate::check::error::Error;
use crate::packed::reducer::Reducer;
use crate::reduce::by::Rule;
use std::slice;

/// Larger values are cloned to the heap.
const LARGEST_ON_STACK: usize = 64 << 10;

type Way<T, R, Out> = fn(Call<T>, Flow, &Reducer<T, R>, &T) -> Result<Out, Error>;

/// For a method that gives every rank a result.
#[inline]
pub(crate) fn on_every_rank<T: Clone, R: Rule<T>>(
    call: Call<T>,
    flow: Flow,
    reducer: &Reducer<T, R>,
    value: &T,
) -> Result<T, Error> {
    let way: Way<T, R, T> = const {
        if size_of::<T>() <= LARGEST_ON_STACK {
            |call, flow, reducer, value| {
                let mut result = call.comm.guard(|| value.clone());
                reduce_slice(call, flow, reducer, slice::from_mut(&mut result))?;
                Ok(result)
            }
        } else {
            |call, flow, reducer, value| unboxed(on_heap(call, flow, reducer, value)?.1)
        }
    };
    way(call, flow, reducer, value)
}

/// For a method that gives some ranks `None`.
#[inline]
pub(crate) fn on_some_ranks<T: Clone, R: Rule<T>>(
    call: Call<T>,
    flow: Flow,
    reducer: &Reducer<T, R>,
    value: &T,
) -> Result<Option<T>, Error> {
    let way: Way<T, R, Option<T>> = const {
        if size_of::<T>() <= LARGEST_ON_STACK {
            |call, flow, reducer, value| {
                let mut result = call.comm.guard(|| value.clone());
                let is_result = reduce_slice(call, flow, reducer, slice::from_mut(&mut result))?;
                Ok(is_result.then_some(result))
            }
        } else {
            |call, flow, reducer, value| {
                let (is_result, result) = on_heap(call, flow, reducer, value)?;
                if is_result {
                    unboxed_some(result)
                } else {
                    nothing()
                }
            }
        }
    };
    way(call, flow, reducer, value)
}

fn on_heap<T: Clone>(
    call: Call<T>,
    flow: Flow,
    reducer: &Reducer<T, impl Rule<T>>,
    value: &T,
) -> Result<(bool, Box<T>), Error> {
    let mut result = boxed_clone(&call, value);
    let is_result = reduce_slice(call, flow, reducer, slice::from_mut(&mut *result))?;
    Ok((is_result, result))
}

#[inline(never)]
pub(crate) fn boxed_clone<T: Clone>(call: &Call<T>, value: &T) -> Box<T> {
    call.comm.guard(|| Box::new(value.clone()))
}

#[inline(never)]
#[expect(clippy::boxed_local, reason = "the callers must not hold the value")]
pub(crate) fn unboxed<T>(value: Box<T>) -> Result<T, Error> {
    Ok(*value)
}

#[inline(never)]
#[expect(clippy::boxed_local, reason = "the callers must not hold the value")]
fn unboxed_some<T>(value: Box<T>) -> Result<Option<T>, Error> {
    Ok(Some(*value))
}

#[inline(never)]
fn nothing<T>() -> Result<Option<T>, Error> {
    Ok(None)
}

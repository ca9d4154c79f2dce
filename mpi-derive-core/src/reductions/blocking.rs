//! The blocking reductions of values of a fixed size: which way they go, and with what check.

use super::between_nodes;
use super::flow::Flow;
use super::on_node::{self, values_per_chunk};
use super::short;
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::check::payload::Payload;
use crate::check::routes::has_room_for;
use crate::layout::wire::Whole;
use crate::packed::operand::{Column, Erased, Operand, Slice};
use crate::packed::proofs::Plain;
use crate::packed::reducer::Reducer;
use crate::reduce::by::Rule;
use crate::runtime::context::Resources;
use crate::runtime::shared_memory::node::Node;
use std::alloc::Layout;
use std::mem::MaybeUninit;

/// Checks the call and reduces the operand in place. Says whether this rank got a result. On a rank that got none,
/// the values stay as they are.
#[inline(always)]
pub(crate) fn reduce<T>(call: Call<T>, flow: Flow, mut operand: Operand<T>) -> Result<bool, Error> {
    let bytes = operand.erased.len * operand.erased.facts.size;
    call.comm.active.count_bytes(bytes);
    reduce_erased(&for_operand(call, &operand), flow, &mut operand.erased)?;
    Ok(flow.reaches(&call.comm))
}

/// [`reduce`] on a slice.
#[inline]
pub(crate) fn reduce_slice<T>(
    call: Call<T>,
    flow: Flow,
    reducer: &Reducer<T, impl Rule<T>>,
    values: &mut [T],
) -> Result<bool, Error> {
    reduce(call, flow, Slice { values, reducer }.operand())
}

/// [`reduce`] on the `field` of each element, for all ranks.
pub(crate) fn reduce_column<E, T>(
    call: Call<T>,
    reducer: &Reducer<T, impl Rule<T>>,
    elements: &mut [E],
    field: impl FnMut(&mut E) -> &mut T,
) -> Result<(), Error> {
    let len = elements.len();
    let mut column = Column {
        elements,
        field,
        reducer,
    };
    let operand = column.operand();
    // A field need not lie within its element, so the slice's own size does not bound the size of all the fields.
    if Layout::array::<T>(len).is_err() {
        let text = format!("passes {len} elements, whose fields are more than a slice holds");
        let problem = Problem::new(ErrorKind::TooManyItems, text);
        return for_operand(call, &operand).agree(Some(problem)).map(drop);
    }
    reduce(call, Flow::All, operand).map(drop)
}

/// A step of another method: all-reduces `values` by `combine`.
pub(crate) fn all_reduce_with<T, V: Whole>(
    call: Call<T>,
    values: &mut [V],
    combine: impl Fn(&mut V, &V) + Sync,
) -> Result<(), Error> {
    let reducer = &Reducer::closure(Plain::<V>::WHOLE, &combine);
    let mut slice = Slice { values, reducer };
    let mut operand = slice.operand();
    reduce_erased(
        &for_operand(call.on(), &operand),
        Flow::All,
        &mut operand.erased,
    )
}

#[inline(always)]
fn for_operand<'a, T>(call: Call<'a, T>, operand: &Operand<T>) -> Call<'a> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    call.with_len(operand.erased.len)
        .with_shape(operand.erased.facts.shape)
        .erase()
}

/// The call must come from [`for_operand`], and the flow must follow from its method and root.
fn reduce_erased(call: &Call, flow: Flow, operand: &mut Erased) -> Result<(), Error> {
    call.guard(|| check_and_reduce(call, flow, operand))
}

#[inline]
fn check_and_reduce(call: &Call, flow: Flow, operand: &mut Erased) -> Result<(), Error> {
    let (comm, bytes) = (&call.comm, operand.len * operand.facts.size);
    let mut access = call.open()?;
    if bytes == 0 || comm.size == 1 {
        return call.check(access, None, Payload::Nothing).map(drop);
    }

    if let Some(slots) = access.slots().filter(|slots| short::is_short(slots, bytes)) {
        let mut own = [MaybeUninit::uninit(); short::SHORT];
        short::write_whole(slots, operand, &mut own);
        let mut agreed = call.check(access, None, Payload::Nothing)?;
        let (matched, slots) = (
            agreed.matched(),
            agreed.access.slots().expect("the slots stay"),
        );
        // SAFETY: every rank has passed this function's check with one type and length (I9, I10), so all have
        // posted their operands.
        unsafe {
            short::combine_whole(
                matched,
                slots,
                flow.sources(comm),
                operand,
                &mut own[..bytes],
            )
        };
        return Ok(());
    }
    let resources = access.resources().expect("there are several ranks");
    if !flow.is_scan() && has_room_for(comm, resources, bytes, operand.facts.commutative) {
        let mut agreed = call.check(access, None, Payload::Values(operand))?;
        let (matched, results) = (agreed.matched(), agreed.payload().expect("there was room"));
        if flow.reaches(comm) {
            // SAFETY: the payload is the combination of all ranks' operands (I10).
            unsafe { operand.store(matched).unpack(0, results) };
        }
        return Ok(());
    }

    let most = values_per_chunk(operand);
    if let Some((slots, most)) = access.slots().zip(most) {
        on_node::write_first(slots, flow, operand, most);
    }
    let mut agreed = call.check(access, None, Payload::Nothing)?;
    agreed.access.count(0, bytes);
    let matched = agreed.matched();
    // SAFETY: the check has shown that every rank is in this reduction (I9).
    let (comm, Resources { team, node, .. }) = unsafe { agreed.access.channel_and_resources() };
    // The ranks agree on the method, the root, the type and the length (I10). They also know alike how they are spread
    // over nodes, so all take the same one of these three ways.
    if let (Some(Node { slots, across }), Some(most)) = (node, most) {
        let Some(across) = across else {
            // SAFETY: all ranks are here with one flow, type and length, and the check has posted their first chunks.
            unsafe { on_node::by_shares(matched, slots, comm, flow, operand, most) };
            return Ok(());
        };
        if across.is_even && (across.in_blocks || operand.facts.commutative) && !flow.is_scan() {
            // SAFETY: all ranks are here with one flow, type and length, and the flow is no scan.
            unsafe { on_node::across(matched, slots, (comm, &across.lane), flow, operand, most) };
            return Ok(());
        }
    }
    // SAFETY: all ranks are here with one flow, type and length, which is not 0.
    unsafe { between_nodes::reduce(matched, comm, team, flow, operand) };
    Ok(())
}

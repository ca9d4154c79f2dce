//! The blocking reductions of values of a fixed size: which way they go, and with what check.

use super::between_nodes;
use super::on_node::{self, values_per_chunk};
use crate::protocol::check::agreement::slots_of_all;
use crate::protocol::check::call::{Call, SomeType};
use crate::protocol::check::error::Error;
use crate::protocol::check::header::{self, Envelope};
use crate::reduce::operand::{Erased, Operand};
use crate::sys::calls::reductions::Flow;
use crate::sys::shared_memory::node::Node;
use std::mem::MaybeUninit;

/// Which ranks' values make up a rank's result.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    /// All of them, on the call's root or else on every rank.
    All,
    UpToOwn,
    BeforeOwn,
}

/// Checks the call and reduces the operand in place. It says whether this rank got a result; on the
/// others the values stay as they are.
#[inline]
pub(crate) fn reduce<T>(
    call: Call<T>,
    extent: Extent,
    mut operand: Operand<T>,
) -> Result<bool, Error> {
    let flow = match extent {
        Extent::All => call.root.map_or(Flow::All, Flow::To),
        Extent::UpToOwn => Flow::Scan,
        Extent::BeforeOwn => Flow::ExclusiveScan,
    };
    let call = call.with_len(operand.erased.len).erase();
    reduce_erased(&call, flow, &mut operand.erased)?;
    Ok(flow.reaches(&call.comm))
}

/// The operand must be of the call's type and length.
fn reduce_erased(call: &Call<SomeType>, flow: Flow, operand: &mut Erased) -> Result<(), Error> {
    call.guard(|| check_and_reduce(call, flow, operand))
}

#[inline]
fn check_and_reduce(call: &Call<SomeType>, flow: Flow, operand: &mut Erased) -> Result<(), Error> {
    let (comm, bytes) = (&call.comm, operand.len * operand.facts.size);
    let mut open = call.open(None);
    if bytes == 0 || comm.size == 1 {
        return open.check().map(drop);
    }

    if let Some(slots) = open.slots() {
        if on_node::is_short(slots, bytes) {
            let mut own = [MaybeUninit::uninit(); on_node::SHORT];
            on_node::write_whole(slots, operand, &mut own);
            let mut agreed = open.check()?;
            let slots = slots_of_all(&mut agreed.access).expect("the slots stay");
            // SAFETY: the ranks agree on the method and the root, hence the flow, and on the type and length.
            unsafe {
                on_node::combine_whole(slots, flow.sources(comm), operand, &mut own[..bytes])
            };
            return Ok(());
        } else if let Some(most) = values_per_chunk(operand) {
            on_node::write_first(slots, flow, operand, most);
            let mut agreed = open.check()?;
            let slots = slots_of_all(&mut agreed.access).expect("the slots stay");
            // SAFETY: as above.
            unsafe { on_node::by_shares(slots, comm, flow, operand, most) };
            return Ok(());
        }
    } else if bytes <= header::ROOM
        && !flow.is_scan()
        && (operand.facts.commutative || open.keeps_order())
    {
        let mut envelope = Envelope::new();
        operand.store.pack(0, envelope.values(bytes));
        // SAFETY: what is carried follows from the type and the length. If the ranks agree on those, it
        // is what comes back.
        unsafe {
            let _agreed = open.check_carrying(Some((&mut envelope, (bytes, operand.combiner))))?;
            if flow.reaches(comm) {
                operand.store.unpack(0, envelope.values(bytes));
            }
        }
        return Ok(());
    }

    let mut agreed = open.check()?;
    agreed.access.count_bytes(bytes);
    // SAFETY: the ranks agree, as above, and on how they are spread over nodes.
    unsafe {
        if let Some(Node {
            slots,
            across: Some(across),
        }) = agreed.access.node()
            && across.is_even
            && (across.in_blocks || operand.facts.commutative)
            && !flow.is_scan()
            && let Some(most) = values_per_chunk(operand)
        {
            on_node::across(slots, comm, &across.lane.comm(), flow, operand, most);
        } else {
            between_nodes::reduce(comm, flow, operand);
        }
    }
    Ok(())
}

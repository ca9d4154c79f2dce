//! The blocking reductions of values of a fixed size: which way they go, and with what check.

use super::agreement::slots_of_all;
use super::between_nodes;
use super::call::{Call, SomeType};
use super::envelope::{self, Envelope};
use super::error::Error;
use super::on_node::Passage;
use crate::reduce::operand::{Erased, Operand};
use crate::sys::node::Node;
use crate::sys::reductions::Flow;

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
pub(crate) fn reduce<T>(call: Call<T>, extent: Extent, operand: Operand<T>) -> Result<bool, Error> {
    reduce_erased(call.erase(), extent, operand.erased)
}

/// The operand must be of the call's type.
fn reduce_erased(call: Call<SomeType>, extent: Extent, mut operand: Erased) -> Result<bool, Error> {
    let flow = match extent {
        Extent::All => call.root.map_or(Flow::All, Flow::To),
        Extent::UpToOwn => Flow::Scan,
        Extent::BeforeOwn => Flow::ExclusiveScan,
    };
    call.guard(|| check_and_reduce(call.with_len(operand.len), flow, &mut operand))?;
    Ok(flow.reaches(&call.comm))
}

#[inline]
fn check_and_reduce(call: Call<SomeType>, flow: Flow, operand: &mut Erased) -> Result<(), Error> {
    let (comm, bytes) = (call.comm, operand.len * operand.facts.size);
    let mut open = call.open(None);
    if bytes == 0 || comm.size == 1 {
        return open.check().map(drop);
    }

    if let Some(slots) = open.slots() {
        if let Some(passage) = Passage::of(slots, flow, operand) {
            passage.begin(slots, operand);
            let mut agreed = open.check()?;
            let slots = slots_of_all(&mut agreed.access).expect("the slots stay");
            // SAFETY: the ranks agree on the method and the root, hence the flow, and on the type and length.
            unsafe { passage.finish(slots, &comm, flow, operand) };
            return Ok(());
        }
    } else if bytes <= envelope::ROOM
        && !flow.is_scan()
        && (operand.facts.commutative || open.keeps_order())
    {
        let mut envelope = Envelope::new();
        operand.store.pack(0, envelope.values(bytes));
        // SAFETY: what is carried follows from the type and the length. If the ranks agree on those, it
        // is what comes back.
        unsafe {
            let _agreed = open.check_carrying(Some((&mut envelope, (bytes, operand.combiner))))?;
            if flow.reaches(&comm) {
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
            && let Some(passage) = Passage::of(slots, flow, operand)
        {
            passage.across(slots, &comm, &across.lane.comm(), flow, operand);
        } else {
            between_nodes::reduce(&comm, flow, operand);
        }
    }
    Ok(())
}

//! The reductions of values of a fixed size. The non-blocking ones start in [`immediate`].
//!
//! Take `all_reduce_in_place`. The method wraps its slice in an [`Operand`](crate::packed::operand::Operand),
//! which can pack values and combine packed ones, and [`blocking`] picks a way:
//!
//! - A [`short`] operand travels with the check, so the check itself gives every rank the result.
//! - On one node, a longer one goes through the slots, a chunk at a time: see [`on_node`].
//! - Between nodes it is [halved](halving) until each rank has combined one share, and the shares are
//!   then passed back. On nodes of one size, only a node's combined values go that way.
//! - A [`scan`] between nodes takes the same rounds, with whole chunks.
//!
//! Each way only combines the values of neighbouring runs of ranks, unless the type is commutative. Each gives all
//! ranks the same bits.

pub(crate) mod batches;
pub(crate) mod between_nodes;
pub(crate) mod blocking;
pub(crate) mod deep;
pub(crate) mod flow;
pub(crate) mod halving;
pub(crate) mod immediate;
pub(crate) mod on_node;
pub(crate) mod one_value;
pub(crate) mod operator;
pub(crate) mod reduce_scatter;
pub(crate) mod scan;
pub(crate) mod shares;
pub(crate) mod short;

//! `all_merge` and `merge_to`, on point-to-point messages in logarithmic depth. The ranks must agree
//! on the type and the root. After a failure, every message is still sent and received.

use super::call::Call;
use super::encoding::{Failure, State, check};
use super::error::{Error, ErrorKind};
use super::fixed::share_problem;
use super::stream::{exchange, receive, send};
use crate::reduce::{Reduce, by, walk};
use crate::runtime::channel::{Channel, Route};
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) trait Merge: Reduce + Serialize + DeserializeOwned {}

impl<T: Reduce + Serialize + DeserializeOwned> Merge for T {}

/// The merged value on the root, or on every rank if there is none.
pub(super) fn merge<T: Merge>(call: Call, value: T) -> Result<Option<T>, Error> {
    call.agree()?;
    let (rank, size) = (call.comm.rank, call.comm.size);
    let state = match call.root {
        _ if size == 1 => checked(value),
        // Only a commutative operation promises that ranks which apply it on their own agree.
        None if T::COMMUTATIVE && T::__PLAN.node.complete => {
            butterfly(&Channel::of(&call.comm), rank, size, value)
        }
        root => tree(&Channel::of(&call.comm), rank, size, root, value),
    };
    let problem = match &state {
        Err(Failure::Here(problem)) => Some(problem.as_str()),
        _ => None,
    };
    share_problem(&call, ErrorKind::Encoding, problem)?;
    Ok(state
        .ok()
        .filter(|_| call.root.is_none_or(|root| root == rank)))
}

/// Rank 0 computes the result along a binomial tree, and hands it out.
fn tree<T: Merge>(
    channel: &Channel,
    rank: Rank,
    size: Rank,
    root: Option<Rank>,
    value: T,
) -> State<T> {
    let is_leaf = rank % 2 == 1 || rank + 1 == size;
    let mut state = if is_leaf { Ok(value) } else { checked(value) };
    for distance in (0..=(size - 1).ilog2()).map(|level| 1 << level) {
        if rank & distance != 0 {
            state = send(channel, Route::Peer(rank - distance), state);
            break;
        } else if distance < size - rank {
            state = absorb(state, receive(channel, Route::Peer(rank + distance)));
        }
    }
    match (rank, root) {
        (0, None) => send(channel, Route::Broadcast(0), state),
        (0, Some(root @ 1..)) => send(channel, Route::Peer(root), state),
        (1.., None) => receive_result(channel, Route::Broadcast(0), state),
        (1.., Some(root)) if root == rank => receive_result(channel, Route::Peer(0), state),
        _ => state,
    }
}

/// Every rank computes the result by recursive doubling, which saves decoding it at the end. The
/// first few pair up beforehand, to leave a power of two.
fn butterfly<T: Merge>(channel: &Channel, rank: Rank, size: Rank, value: T) -> State<T> {
    let pairs = size - (1 << size.ilog2());
    let partner = (rank < 2 * pairs).then_some(Route::Peer(rank ^ 1));
    let mut state = match partner {
        Some(route) if rank % 2 == 1 => {
            return receive_result(channel, route, send(channel, route, Ok(value)));
        }
        Some(route) => absorb(checked(value), receive(channel, route)),
        None => Ok(value),
    };
    let place = if partner.is_some() {
        rank / 2
    } else {
        rank - pairs
    };
    for other in (0..size.ilog2()).map(|level| place ^ 1 << level) {
        let (own, theirs) = exchange(channel, other + other.min(pairs), state);
        state = if place < other {
            absorb(own, theirs)
        } else {
            absorb(theirs, own)
        };
    }
    match partner {
        Some(route) => send(channel, route, state),
        None => state,
    }
}

/// For a rank that merges into its value before sending it. Whether a value is refused should not
/// depend on the rank that has it, and this one would only be waiting meanwhile.
fn checked<T: Merge>(value: T) -> State<T> {
    check(&value).map(|()| value)
}

fn receive_result<T: Merge>(channel: &Channel, route: Route, state: State<T>) -> State<T> {
    if T::__PLAN.node.complete {
        // Nothing of this rank's value is kept, so its memory goes before the result comes.
        let state = state.map(drop);
        return state.and(receive(channel, route));
    }
    join(state, receive(channel, route), walk::adopt::<by::Nested, T>)
}

fn absorb<T: Merge>(earlier: State<T>, later: State<T>) -> State<T> {
    join(earlier, later, walk::absorb::<by::Nested, T>)
}

fn join<T>(first: State<T>, second: State<T>, update: fn(&mut T, &mut T)) -> State<T> {
    match (first, second) {
        (Ok(mut first), Ok(mut second)) => {
            update(&mut first, &mut second);
            Ok(first)
        }
        // Only this rank knows of a failure here, so that one must be kept.
        (Err(here @ Failure::Here(_)), _) | (_, Err(here @ Failure::Here(_))) => Err(here),
        _ => Err(Failure::Elsewhere),
    }
}

//! `all_merge` and `merge_to`, on a binomial tree of messages. The ranks must agree on the type and
//! the root.
//!
//! One rank computes the result and hands it out. Were each to compute its own, a `with` function
//! that iterates over a `HashMap` could give each a different one.

use super::call::Call;
use super::error::{Error, ErrorKind};
use super::fixed::share_problem;
use super::stream::{self, Failure};
use crate::reduce::{Reduce, by, walk};
use crate::runtime::channel::{Channel, Route};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The merged value on the root, or on every rank if there is none.
pub(super) fn merge<T: Reduce + Serialize + DeserializeOwned>(
    call: Call,
    value: T,
) -> Result<Option<T>, Error> {
    call.agree()?;
    let (rank, size) = (call.comm.rank, call.comm.size);
    let is_leaf = rank % 2 == 1 || (rank > 0 && rank + 1 == size);
    // A leaf finds out as it sends. The others look too, so that whether a value is refused does
    // not depend on its place in the tree; they would only be waiting meanwhile.
    let mut state = if is_leaf {
        Ok(value)
    } else {
        stream::check(&value).map(|()| value)
    };
    let gets_result = call.root.is_none_or(|root| root == rank);
    if size > 1 {
        let channel = Channel::of(&call.comm);
        state = gather(&channel, &call, state);
        let route = match call.root {
            None => Route::Broadcast(0),
            Some(root) => Route::Peer(if rank == 0 { root } else { 0 }),
        };
        if rank == 0 && call.root != Some(0) {
            state = stream::send(&channel, route, state);
        } else if rank != 0 && gets_result {
            state = receive_result(&channel, route, state);
        }
    }

    let problem = match &state {
        Err(Failure::Here(problem)) => Some(problem.as_str()),
        _ => None,
    };
    share_problem(&call, ErrorKind::Encoding, problem)?;
    Ok(state.ok().filter(|_| gets_result))
}

/// Leaves the merge of all values on rank 0. After a failure, every message is still sent and received.
fn gather<T: Reduce + Serialize + DeserializeOwned>(
    channel: &Channel,
    call: &Call,
    mut state: Result<T, Failure>,
) -> Result<T, Failure> {
    let (rank, size) = (call.comm.rank, call.comm.size);
    for distance in (0..31)
        .map(|level| 1 << level)
        .take_while(|distance| *distance < size)
    {
        if rank & distance != 0 {
            return stream::send(channel, Route::Peer(rank - distance), state);
        }
        if distance < size - rank {
            let later = stream::receive(channel, Route::Peer(rank + distance));
            state = join(state, later, walk::absorb::<by::Nested, T>);
        }
    }
    state
}

fn receive_result<T: Reduce + DeserializeOwned>(
    channel: &Channel,
    route: Route,
    state: Result<T, Failure>,
) -> Result<T, Failure> {
    if T::__PLAN.node.complete {
        // Nothing of this rank's value is kept, so its memory goes before the result comes.
        let state = state.map(drop);
        return state.and(stream::receive(channel, route));
    }
    join(
        state,
        stream::receive(channel, route),
        walk::adopt::<by::Nested, T>,
    )
}

fn join<T>(
    own: Result<T, Failure>,
    other: Result<T, Failure>,
    update: fn(&mut T, &mut T),
) -> Result<T, Failure> {
    let (mut own, mut other) = (own?, other?);
    update(&mut own, &mut other);
    Ok(own)
}

//! Passing an encoded value between ranks, a piece at a time.

use super::encoding::{State, decode, encode};
use crate::runtime::channel::{Channel, Route};
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Sends the value, or the news that there is none, and gives it back.
pub(super) fn send<T: Serialize>(channel: &Channel, route: Route, state: State<T>) -> State<T> {
    encode(state, &mut |piece| channel.send(route, piece))
}

/// Receives all that `send` sends, whatever happens.
pub(super) fn receive<T: DeserializeOwned>(channel: &Channel, route: Route) -> State<T> {
    decode(&mut |piece| channel.receive(route, piece))
}

/// `send` and `receive` with a `peer` that does the same. Gives this rank's value, and the peer's.
pub(super) fn exchange<T: Serialize + DeserializeOwned>(
    channel: &Channel,
    peer: Rank,
    state: State<T>,
) -> (State<T>, State<T>) {
    let mut pieces = Vec::new();
    let own = encode(state, &mut |piece| pieces.push(piece.clone()));
    // A piece goes out for each that comes in, so the encoded value shrinks as the decoded one grows.
    let mut pieces = pieces.into_iter();
    let other = decode(&mut |piece| match pieces.next() {
        Some(sent) => channel.swap(peer, &sent, piece),
        None => channel.receive(Route::Peer(peer), piece),
    });
    pieces.for_each(|mut piece| channel.send(Route::Peer(peer), &mut piece));
    (own, other)
}

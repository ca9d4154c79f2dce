//! The format of serde values. It is private to the library and knows nothing of MPI, so its source is built here.

#[path = "../../../mpi-derive-core/src/format/mod.rs"]
#[allow(dead_code, reason = "the library calls the rest")]
mod format;

mod buffered;
mod damage;
mod data_model;
mod like_json;
mod names;
mod nesting;

use format::decoder::Decoder;
use format::encoder::Encoder;
use format::fault::Fault;
use format::read::decode;
use format::writer::Sink;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Debug;

/// Encodes `values` one after another, and has `read` decode them.
fn through<T: Serialize, R>(
    values: &[T],
    read: impl FnOnce(&mut Decoder) -> Result<R, Fault>,
) -> Result<R, String> {
    let mut encoder = Encoder::new(Sink::Keep(Vec::new()));
    let written = values.iter().try_for_each(|value| encoder.write(value));
    let mut pieces = encoder.finish(true).into_iter();
    written
        .and_then(|()| decode(&mut |piece| *piece = pieces.next().unwrap(), read))
        .map_err(|fault| fault.to_string())
}

/// What arrives of a value that is sent alone, as in a merge.
fn sent<T: Serialize + DeserializeOwned>(value: &T) -> Result<T, String> {
    through(&[value], |decoder| decoder.read_only())
}

/// What arrives of items, as in `migrate`.
fn sent_as_items<T: Serialize + DeserializeOwned>(items: &[T]) -> Result<Vec<T>, String> {
    through(items, |decoder| {
        items.iter().map(|_| decoder.read()).collect()
    })
}

fn through_json<T: Serialize + DeserializeOwned>(value: &T) -> Option<T> {
    serde_json::from_str(&serde_json::to_string(value).ok()?).ok()
}

/// Compares the text, in which NaN equals itself.
#[track_caller]
fn travels<T: Debug + Serialize + DeserializeOwned>(value: T) {
    assert_eq!(format!("{:?}", sent(&value).unwrap()), format!("{value:?}"));
}

#[track_caller]
fn like_json<T: Debug + Serialize + DeserializeOwned>(value: T) {
    let expected = through_json(&value).unwrap();
    assert_eq!(
        format!("{:?}", sent(&value).unwrap()),
        format!("{expected:?}")
    );
}

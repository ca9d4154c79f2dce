//! `broadcast_from`. The ranks must agree on the type and the root.

use crate::protocol::check::call::Call;
use crate::protocol::check::error::{Error, ErrorKind, Problem};
use crate::protocol::serialized::stream;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) fn broadcast<T: Serialize + DeserializeOwned>(
    call: Call<T>,
    value: Option<T>,
) -> Result<T, Error> {
    call.guard(|| {
        let value = value.filter(|_| call.gets_result());
        let problem = (call.gets_result() && value.is_none())
            .then(|| Problem::new(ErrorKind::MissingValue, "is the root, but passes `None`"));
        let value = stream::broadcast(&call, value, problem)?;
        Ok(value.expect("every rank has the value unless one has failed"))
    })
}

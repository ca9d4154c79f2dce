//! `broadcast_from`. The ranks must agree on the type and the root.

use super::stream;
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) fn broadcast<T: Serialize + DeserializeOwned>(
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

//! The check that carries the start of a serde value.

use super::agreement::Agreed;
use super::call::Call;
use super::error::{Error, Problem};
use super::payload::Payload;
use crate::packed::bytes::{bytes_of, initialised};

impl<'a, T> Call<'a, T> {
    /// As [`Self::agree`], and gives all ranks' `bytes` in any order, or none if they were too long.
    pub(crate) fn agree_with_bytes(
        self,
        problem: Option<Problem>,
        bytes: &[u8],
    ) -> Result<(Agreed<'a, T>, Vec<u8>), Error> {
        struct Steps;
        let call = self.with_steps::<Steps>();
        let mut agreed = call.check(call.open()?, problem, Payload::ForAll(&[bytes_of(bytes)]))?;
        // SAFETY: every rank has passed this function's check (I9), and so has added `u8`s to the payload.
        let all = unsafe { initialised(agreed.payload().unwrap_or_default()) }.to_vec();
        Ok((agreed, all))
    }
}

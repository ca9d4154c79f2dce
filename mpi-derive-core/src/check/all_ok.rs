//! `all_ok`, which is nothing but the check.

use super::call::Call;
use super::error::{Error, ErrorKind, Problem};
use std::fmt::Display;

pub(crate) fn all_ok<T>(call: Call<()>, result: Result<T, impl Display>) -> Result<T, Error> {
    let describe = |error| Problem::new(ErrorKind::Failed, format_args!("failed: {error}"));
    let problem = call.guard(|| result.as_ref().err().map(describe));
    call.agree(problem)?;
    Ok(result
        .ok()
        .expect("the check fails on a rank that has a problem"))
}

pub(crate) mod agreement;
pub(crate) mod call;
pub(crate) mod counts;
pub(crate) mod error;
pub(crate) mod header;
pub(crate) mod mismatch;

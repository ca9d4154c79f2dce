//! Datatypes and operations, and the callback behind our operations.

pub(crate) mod cache;
pub(crate) mod callback;
pub(crate) mod datatype;

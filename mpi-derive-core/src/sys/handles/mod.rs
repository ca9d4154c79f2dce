pub(crate) mod cache;
pub(crate) mod callback;
pub(crate) mod datatype;

pub(crate) mod abort;
pub(crate) mod library;
pub(crate) mod state;
#[cfg(unix)]
pub(crate) mod unwinding;

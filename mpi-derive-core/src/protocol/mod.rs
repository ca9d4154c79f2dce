//! What ranks say to each other. Every blocking collective starts in [`check`], and each of the other
//! folders is one family of operations, which may use those before it: [`reduction`], [`nonblocking`],
//! [`plain`], `serialized` and [`halo`].
//!
//! `unsafe` here reads bytes as the type that the ranks have agreed on.

pub(crate) mod check;
pub(crate) mod halo;
pub(crate) mod nonblocking;
pub(crate) mod plain;
pub(crate) mod reduction;
#[cfg(feature = "merge")]
pub(crate) mod serialized;
pub(crate) mod sorting;

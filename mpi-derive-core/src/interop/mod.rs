//! What rsmpi's own calls take: datatypes, views and operations.

pub(crate) mod datatype;
pub(crate) mod operation;
pub(crate) mod view;

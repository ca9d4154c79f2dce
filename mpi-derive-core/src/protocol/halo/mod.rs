pub(crate) mod indices;
pub(crate) mod item_codec;
pub(crate) mod neighbours;

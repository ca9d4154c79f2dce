pub(crate) mod between_nodes;
pub(crate) mod blocking;
pub(crate) mod on_node;
pub(crate) mod reduce_scatter;
pub(crate) mod shares;

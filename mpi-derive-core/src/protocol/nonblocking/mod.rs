pub(crate) mod all_reduce;
pub(crate) mod long_values;

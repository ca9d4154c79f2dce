//! The non-blocking reductions, on `MPI_Iallreduce`.
//!
//! Take `immediate_all_reduce_vec`. The ranks can't compare their calls first, as that would wait, so
//! whatever a rank starts must be safe whatever the others start.
//!
//! 1. [`all_reduce`] packs an [`envelope`] of one size for all types: the check's header, the site, and
//!    the values if they are few. Its operation only combines values under equal headers.
//! 2. Values that don't fit go in further reductions, the [batches](long_values). All start at once, as
//!    a collective started inside `wait` could deadlock or match someone else's.
//! 3. The requests and their buffers go on a list in `sys`, so that forgetting the handle is safe.
//! 4. `wait` reads the envelope. If the ranks agree, it unpacks the results. If not, that is an error on
//!    every rank, or the end of the job if some rank has started a batch, which MPI can't take back.

pub(crate) mod all_reduce;
mod envelope;
mod long_values;

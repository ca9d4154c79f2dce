//! The one C callback behind all our operations, and how it finds the function to run.

use super::datatype::{Datatype, DatatypeHandle, OperationHandle, keep_operation, predefined};
use crate::layout::bytes::Bytes;
use crate::layout::shape::{Basic, RawDatatype};
use crate::reduce::reducer::Facts;
use crate::sys::abort::{Name, abort, combining_for};
use crate::sys::active::Active;
use crate::sys::library::{Stage, at_finalization};
use crate::sys::site::Site;
use crate::sys::state::{is_finalized, lock};
use mpi::ffi;
use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::{mem, slice};

/// What an operation does. MPI may call it from within any other MPI call, on any thread, so all
/// its context must follow from its type and the datatype.
pub(crate) trait Operator {
    /// Makes each of the `len` values at `later` the combination of that at `earlier` and itself.
    ///
    /// # Safety
    ///
    /// These must be MPI's two separate buffers of `len` values of `datatype`.
    unsafe fn apply(earlier: *const u8, later: *mut u8, len: usize, datatype: RawDatatype);
}

/// An operation that lives until finalization. This thread must be allowed to call MPI.
pub(crate) fn create_operation<O: Operator>(commutative: bool) -> OperationHandle {
    /// # Safety
    ///
    /// Only MPI may call this.
    unsafe extern "C" fn callback<O: Operator>(
        earlier: *mut c_void,
        later: *mut c_void,
        len: *mut c_int,
        datatype: *mut RawDatatype,
    ) {
        // SAFETY: MPI passes its buffers, and the addresses of their count and datatype.
        unsafe { O::apply(earlier.cast(), later.cast(), *len as usize, *datatype) }
    }

    // SAFETY: MPI overwrites the null handle, and only stores the callback.
    unsafe {
        let mut operation = mem::zeroed();
        call!(MPI_Op_create(
            Some(callback::<O>),
            c_int::from(commutative),
            &mut operation
        ));
        keep_operation(operation)
    }
}

/// Makes each value in the second buffer the combination of that in the first and itself.
pub(crate) type Fold<'a> = dyn Fn(&Bytes, &mut Bytes) + Sync + 'a;

/// A datatype of bytes without holes, which names the function of the reduction that is using it.
/// Both Open MPI and MPICH are slow on datatypes with holes.
struct Binding {
    datatype: Datatype,
    size: usize,
    is_crossed: bool,
    user: UnsafeCell<Option<(*const Fold<'static>, Name, Site)>>,
}

// SAFETY: `user` is only written by the one `Kernel` that holds the binding, before MPI can read it,
// and the function is `Sync`.
unsafe impl Send for Binding {}
// SAFETY: as for `Send`.
unsafe impl Sync for Binding {}

/// All bindings, sorted by [`key`].
static BINDINGS: RwLock<Vec<Arc<Binding>>> = RwLock::new(Vec::new());
/// Those that no reduction is using, the latest last.
static IDLE: Mutex<Vec<Arc<Binding>>> = Mutex::new(Vec::new());
const MOST_IDLE: usize = 32;

/// A handle as a number.
fn key(datatype: RawDatatype) -> u64 {
    let mut key = 0_u64;
    const { assert!(size_of::<RawDatatype>() <= size_of::<u64>()) };
    // SAFETY: the handle fits, and is an integer or a pointer.
    unsafe { (&raw mut key).cast::<RawDatatype>().write(datatype) };
    key
}

fn position(bindings: &[Arc<Binding>], datatype: RawDatatype) -> Result<usize, usize> {
    bindings.binary_search_by_key(&key(datatype), |binding| key(binding.datatype.raw()))
}

impl Binding {
    fn take(size: usize, is_crossed: bool) -> Arc<Self> {
        let mut idle = lock(&IDLE);
        if let Some(index) = idle
            .iter()
            .rposition(|binding| binding.size == size && binding.is_crossed == is_crossed)
        {
            return idle.remove(index);
        }
        drop(idle);
        at_finalization(Stage::Bindings, || {
            lock(&IDLE).clear();
            mem::take(&mut *BINDINGS.write().unwrap_or_else(PoisonError::into_inner));
        });
        let datatype = match is_crossed {
            true => Datatype::crossed(size),
            false => Datatype::bytes(size),
        };
        let binding = Arc::new(Self {
            datatype: datatype.commit(),
            size,
            is_crossed,
            user: UnsafeCell::new(None),
        });
        let mut all = BINDINGS.write().unwrap_or_else(PoisonError::into_inner);
        let (Ok(index) | Err(index)) = position(&all, binding.datatype.raw());
        all.insert(index, binding.clone());
        binding
    }

    /// No MPI call is made under a lock, as the callback takes one while MPI holds its own.
    fn give_back(self: Arc<Self>) {
        let mut idle = lock(&IDLE);
        idle.push(self);
        if idle.len() > MOST_IDLE {
            let oldest = idle.remove(0);
            drop(idle);
            let mut all = BINDINGS.write().unwrap_or_else(PoisonError::into_inner);
            if let Ok(index) = position(&all, oldest.datatype.raw()) {
                all.remove(index);
            }
        }
    }
}

impl Operator for Binding {
    unsafe fn apply(earlier: *const u8, later: *mut u8, len: usize, datatype: RawDatatype) {
        let all = BINDINGS.read().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: a binding that MPI is using is not being written.
        let found = position(&all, datatype)
            .map(|index| unsafe { (all[index].size, *all[index].user.get()) });
        drop(all);
        let Ok((size, Some((fold, name, site)))) = found else {
            abort("had MPI apply a reduction to a datatype that it was not given");
        };
        if len > 0 {
            // SAFETY: the datatype is `size` bytes, and the kernel that MPI is using borrows `fold`.
            combining_for(Some(site), name, || unsafe {
                (*fold)(
                    slice::from_raw_parts(earlier.cast(), len * size),
                    slice::from_raw_parts_mut(later.cast(), len * size),
                );
            });
        }
    }
}

/// What MPI needs to reduce values by one function.
pub(in crate::sys) struct Kernel<'a> {
    pub(in crate::sys) datatype: DatatypeHandle,
    pub(in crate::sys) operation: OperationHandle,
    /// The size of the datatype, which divides that of a value.
    pub(in crate::sys) unit: usize,
    binding: Option<Arc<Binding>>,
    fold: PhantomData<&'a Fold<'a>>,
}

impl<'a> Kernel<'a> {
    /// `facts.size` must not be 0. With `is_crossed`, values that are not `summed` get a
    /// [crossed](Datatype::crossed) datatype, and must be longer than two words.
    pub(in crate::sys) fn new(
        active: &Active,
        facts: &Facts,
        is_crossed: bool,
        fold: &'a Fold<'a>,
    ) -> Self {
        if let Some(float) = facts.summed {
            return Self {
                datatype: DatatypeHandle(predefined(Basic::Float(float as usize))),
                // SAFETY: a constant of the library.
                operation: OperationHandle(unsafe { ffi::RSMPI_SUM }),
                unit: float as usize,
                binding: None,
                fold: PhantomData,
            };
        }
        static OPERATIONS: [OnceLock<OperationHandle>; 2] = [const { OnceLock::new() }; 2];
        let operation = OPERATIONS[usize::from(facts.commutative)]
            .get_or_init(|| create_operation::<Binding>(facts.commutative));
        let binding = Binding::take(facts.size, is_crossed);
        // SAFETY: no one else has the binding, and MPI only reads it during a call with this kernel.
        unsafe {
            let fold = mem::transmute::<*const Fold<'a>, *const Fold<'static>>(fold);
            *binding.user.get() = Some((fold, facts.type_name, active.site));
        }
        Self {
            datatype: DatatypeHandle(binding.datatype.raw()),
            operation: *operation,
            unit: facts.size,
            binding: Some(binding),
            fold: PhantomData,
        }
    }
}

impl Drop for Kernel<'_> {
    fn drop(&mut self) {
        if let Some(binding) = self.binding.take().filter(|_| !is_finalized()) {
            binding.give_back();
        }
    }
}

//! From a `Shape` to a committed datatype, once per type.

use super::cache::TypeMap;
use super::handle::{Draft, Kept};
use super::library;
use crate::layout::shape::{Basic, Kind, Shape};
use crate::layout::wire::Wire;
use mpi::datatype::{DatatypeRef, Equivalence};
use mpi::ffi::{self, MPI_Datatype};
use mpi::raw::{AsRaw, FromRaw};
use std::any::type_name;
use std::marker::PhantomData;

#[derive(Clone, Copy)]
struct Cached {
    handle: Kept<MPI_Datatype>,
    holds_owner: bool,
}

static DATATYPES: TypeMap<Cached> = TypeMap::new();

/// The datatype of `T`.
///
/// # Panics
///
/// If MPI is not running, or this is the first use and the thread may not call MPI.
#[inline]
#[track_caller]
pub fn datatype<T: Wire>() -> DatatypeRef<'static> {
    cached::<T, T>(|shape| match shape.kind {
        // Built-in operations only take predefined datatypes. Any type that can have a `Reduce` gets
        // a handle of its own, by which `operation` knows it.
        Kind::Basic(basic) if shape.is_number && basic.size() == shape.size => {
            Kept(predefined(basic))
        }
        _ => Blocks::of(shape).finish(shape.size).commit(),
    })
}

/// The datatype of the `members` of the struct `T`, in that order, which the view `S` selects.
#[track_caller]
pub(super) fn selection<S, T: Wire>(members: &[usize]) -> DatatypeRef<'static> {
    struct Selected<S, T>(PhantomData<(S, T)>);
    cached::<Selected<S, T>, T>(|shape| {
        let mut blocks = Blocks::default();
        if let Kind::Struct { members: all, .. } = shape.kind {
            members
                .iter()
                .for_each(|index| blocks.add(&all[*index].shape, all[*index].offset, 1));
        }
        blocks.finish(shape.size).commit()
    })
}

#[inline]
#[track_caller]
fn cached<Key, T: Wire>(build: impl FnOnce(&Shape) -> Kept<MPI_Datatype>) -> DatatypeRef<'static> {
    let slot = DATATYPES.slot::<Key>();
    if slot.get().is_none() || library::is_finalized() {
        library::enter_to_create(&format!("the datatype of `{}`", type_name::<T>()));
    }
    let shape = const { &T::__SHAPE };
    let cached = slot.get_or_init(|| Cached {
        handle: build(shape),
        holds_owner: shape.holds.owner,
    });
    // SAFETY: the handle is committed, and lives until finalization.
    unsafe { DatatypeRef::from_raw(cached.handle.0) }
}

/// Whether a copy of the bytes of a `T` is a value of its own, like one that rsmpi receives. It
/// may not be if `T` has a destructor, and bytes outside its datatype that could be pointers.
pub(crate) fn copies_as_bytes<T: Equivalence>() -> bool {
    if !std::mem::needs_drop::<T>() {
        return true;
    }
    let datatype = T::equivalent_datatype();
    let mut payload = 0;
    // SAFETY: the datatype is live.
    unsafe { call!(MPI_Type_size_x(datatype.as_raw(), &mut payload)) };
    payload as usize == size_of::<T>()
        || DATATYPES
            .slot::<T>()
            .get()
            .is_some_and(|ours| !ours.holds_owner)
}

/// The arguments of `MPI_Type_create_struct`. Nested structs are flattened and neighbouring runs
/// of one type joined, which keeps the type signature and gives MPI less to walk.
#[derive(Default)]
struct Blocks {
    blocks: Vec<(usize, usize, MPI_Datatype)>,
    /// The datatypes that `blocks` borrows.
    drafts: Vec<Draft>,
}

impl Blocks {
    fn of(shape: &Shape) -> Self {
        let mut blocks = Self::default();
        blocks.add(shape, 0, 1);
        blocks
    }

    /// Adds `len` consecutive values at `offset`, in a number of blocks that does not grow with `len`.
    fn add(&mut self, shape: &Shape, offset: usize, len: usize) {
        match shape.kind {
            Kind::Skipped => {}
            _ if len == 0 || shape.payload == 0 => {}
            Kind::Basic(basic) => self.add_run(basic, offset, len * shape.size),
            Kind::Struct { as_bytes: true, .. } => {
                self.add_run(Basic::BYTE, offset, len * shape.size)
            }
            Kind::Array {
                len: inner,
                element,
            } => self.add(element, offset, len * inner),
            Kind::Struct { members, .. } if len == 1 => {
                members
                    .iter()
                    .for_each(|member| self.add(&member.shape, offset + member.offset, 1));
            }
            Kind::Struct { .. } => self.add_draft(Self::of(shape).finish(shape.size), offset, len),
            Kind::Foreign(lend) => lend(&mut |datatype| {
                // SAFETY: the datatype is live while it is lent.
                self.add_draft(unsafe { Draft::resized(datatype, shape.size) }, offset, len);
            }),
        }
    }

    fn add_run(&mut self, basic: Basic, offset: usize, bytes: usize) {
        let (datatype, len) = (predefined(basic), bytes / basic.size());
        match self.blocks.last_mut() {
            Some((count, start, last))
                if *last == datatype && *start + *count * basic.size() == offset =>
            {
                *count += len
            }
            _ => self.blocks.push((len, offset, datatype)),
        }
    }

    fn add_draft(&mut self, draft: Draft, offset: usize, len: usize) {
        self.blocks.push((len, offset, draft.raw()));
        self.drafts.push(draft);
    }

    fn finish(self, extent: usize) -> Draft {
        // SAFETY: each datatype is predefined or in `self.drafts`, and `structure` outlives its use.
        unsafe {
            let structure = Draft::structure(&self.blocks);
            Draft::resized(structure.raw(), extent)
        }
    }
}

pub(super) fn predefined(basic: Basic) -> MPI_Datatype {
    // SAFETY: these are constants of the library.
    unsafe {
        match basic {
            Basic::Bool => ffi::RSMPI_C_BOOL,
            Basic::Signed(1) => ffi::RSMPI_INT8_T,
            Basic::Signed(2) => ffi::RSMPI_INT16_T,
            Basic::Signed(4) => ffi::RSMPI_INT32_T,
            Basic::Signed(_) => ffi::RSMPI_INT64_T,
            Basic::Unsigned(1) => ffi::RSMPI_UINT8_T,
            Basic::Unsigned(2) => ffi::RSMPI_UINT16_T,
            Basic::Unsigned(4) => ffi::RSMPI_UINT32_T,
            Basic::Unsigned(_) => ffi::RSMPI_UINT64_T,
            Basic::Float(4) => ffi::RSMPI_FLOAT,
            Basic::Float(_) => ffi::RSMPI_DOUBLE,
            #[cfg(feature = "complex")]
            Basic::Complex(8) => ffi::RSMPI_FLOAT_COMPLEX,
            #[cfg(feature = "complex")]
            Basic::Complex(_) => ffi::RSMPI_DOUBLE_COMPLEX,
        }
    }
}

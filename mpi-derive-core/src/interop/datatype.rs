//! From a `Shape` to a committed datatype, once per type.

use crate::layout::shape::{Basic, Kind, Shape};
use crate::layout::wire::Wire;
use crate::sys::handles::cache::TypeMap;
use crate::sys::handles::datatype::{Block, Datatype, DatatypeHandle, predefined};
use crate::sys::library;
use crate::sys::state;
use mpi::datatype::DatatypeRef;
use mpi::raw::FromRaw;
use std::any::type_name;
use std::marker::PhantomData;

static DATATYPES: TypeMap<DatatypeHandle> = TypeMap::new();
/// Has an entry for each type whose datatype we have made, unless a field that it sends may own memory.
pub(crate) static WITHOUT_OWNER: TypeMap<()> = TypeMap::new();

/// The datatype of `T`.
///
/// # Panics
///
/// If MPI is not running, or this is the first use and the thread may not call MPI.
#[inline]
#[track_caller]
pub fn datatype<T: Wire>() -> DatatypeRef<'static> {
    cached::<T, T>(|shape| {
        if !shape.holds.owner {
            WITHOUT_OWNER.slot::<T>().get_or_init(|| ());
        }
        match shape.kind {
            // A number keeps its predefined datatype, as MPI's built-in operations take no other. Any type that can
            // have a `Reduce` gets a handle of its own, by which `operation` recognises its buffers.
            Kind::Basic(basic) if shape.is_number && basic.size() == shape.size => {
                DatatypeHandle(predefined(basic))
            }
            _ => Blocks::of(shape).finish(shape.size).keep(),
        }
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
        blocks.finish(shape.size).keep()
    })
}

#[inline]
#[track_caller]
fn cached<Key, T: Wire>(build: impl FnOnce(&Shape) -> DatatypeHandle) -> DatatypeRef<'static> {
    let slot = DATATYPES.slot::<Key>();
    if slot.get().is_none() || state::is_finalized() {
        library::enter_to_create(&format!("the datatype of `{}`", type_name::<T>()));
    }
    let handle = slot.get_or_init(|| build(const { &T::__SHAPE }));
    // SAFETY: the handle is committed, and lives until finalization (I5).
    unsafe { DatatypeRef::from_raw(handle.0) }
}

/// The arguments of `MPI_Type_create_struct`. Nested structs are flattened, and neighbouring runs of one type are
/// joined. That keeps the type signature, and gives MPI less to walk.
#[derive(Default)]
struct Blocks {
    blocks: Vec<Block>,
    /// The datatypes that `blocks` borrows.
    parts: Vec<Datatype>,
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
            Kind::Struct { .. } => {
                self.add_part(Self::of(shape).finish(shape.size), shape.size, offset, len)
            }
            Kind::Foreign(lend) => lend(&mut |datatype| {
                // SAFETY: the datatype is live while it is lent.
                self.add_part(
                    unsafe { Datatype::resized(datatype, shape.size) },
                    shape.size,
                    offset,
                    len,
                );
            }),
        }
    }

    fn add_run(&mut self, basic: Basic, offset: usize, bytes: usize) {
        let (datatype, extent) = (predefined(basic), basic.size());
        let len = bytes / extent;
        match self.blocks.last_mut() {
            Some(last)
                if last.datatype == datatype && last.offset + last.len * extent == offset =>
            {
                last.len += len
            }
            _ => self.blocks.push(Block {
                datatype,
                offset,
                len,
                extent,
            }),
        }
    }

    fn add_part(&mut self, part: Datatype, extent: usize, offset: usize, len: usize) {
        self.blocks.push(Block {
            datatype: part.raw(),
            offset,
            len,
            extent,
        });
        self.parts.push(part);
    }

    fn finish(self, extent: usize) -> Datatype {
        // SAFETY: each block's datatype is predefined, or is kept live by `self.parts`.
        let structure = unsafe { Datatype::structure(&self.blocks) };
        // SAFETY: `structure` is live until this function returns.
        unsafe { Datatype::resized(structure.raw(), extent) }
    }
}

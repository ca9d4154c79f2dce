//! The operations by which MPI combines the envelopes and the batches of one type.

use crate::check::call::digest_of_type;
use crate::check::envelope::{self, VALUES, cannot_recover};
use crate::check::header::{HEADER, Header, IS_BATCH};
use crate::check::identity::Identity;
use crate::layout::bytes::Bytes;
use crate::layout::fingerprint::{fingerprint, mix};
use crate::layout::shape::RawDatatype;
use crate::layout::wire::Wire;
use crate::packed::bytes::read;
use crate::packed::reducer::{Combiner, Reducer};
use crate::reduce::nested::Reduce;
use crate::runtime::arguments::payload;
use crate::sys::abort::combining_for;
use crate::sys::handles::cache::TypeMap;
use crate::sys::handles::callback::{Operator, create_operation};
use crate::sys::handles::datatype::OperationHandle;
use crate::sys::site::Site;
use crate::sys::state::lock;
use std::any::type_name;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::slice;
use std::sync::{Mutex, OnceLock};

#[derive(Default)]
struct OfType {
    /// The operation that keeps rank order, and the commutative one.
    operations: [OnceLock<OperationHandle>; 2],
    /// The sites that have started a reduction of the type, by their 24 bits in a header. A callback can run inside
    /// any MPI call, on any thread, so this is its only way to name its site.
    sites: Mutex<BTreeMap<[u8; 3], Site>>,
}

static TYPES: TypeMap<OfType> = TypeMap::new();

pub(super) struct OnBlocks<T>(PhantomData<T>);

impl<T: Reduce + Wire> OnBlocks<T> {
    fn known() -> &'static OfType {
        TYPES.slot::<T>().get_or_init(OfType::default)
    }

    /// The operation, for a call at `site` with this `header`.
    pub(super) fn operation(site: Site, header: Header, commutative: bool) -> OperationHandle {
        lock(&Self::known().sites).insert(header.site, site);
        let operation = &Self::known().operations[usize::from(commutative)];
        *operation.get_or_init(|| create_operation::<Self>(commutative))
    }

    /// The digest of the type, as [`Identity::of_type`] has it.
    fn digest() -> u64 {
        digest_of_type(fingerprint::<T>(), Reducer::<T>::OWN.facts().shape)
    }

    /// The digest in the header of a block that has `len` bytes of values.
    pub(super) fn digest_of_block(len: u32) -> u64 {
        mix(Self::digest(), len.into())
    }

    /// Joins two messages. It also combines their values, if both hold equally many of this type.
    ///
    /// # Safety
    ///
    /// As for [`envelope::join`].
    unsafe fn combine(earlier: &Bytes, later: &mut Bytes) {
        // SAFETY: the caller has promised that each message is an envelope or a block of a batch.
        let joined = unsafe { envelope::join(earlier, later) };
        let site = {
            let sites = lock(&Self::known().sites);
            *(sites.get(&joined.site).or(sites.values().next())).expect("`operation` has added one")
        };
        let is_envelope = joined.notes & IS_BATCH == 0 && later.len() == envelope::SIZE;
        let start = if is_envelope { VALUES } else { HEADER };
        let values = start..start + joined.len as usize;
        let is_ours = if values.end > later.len() {
            false
        } else if is_envelope {
            // SAFETY: an envelope has an identity after its header.
            unsafe { read::<Identity>(&later[HEADER..]) }.of_type == Self::digest()
        } else {
            joined.digest == Self::digest_of_block(joined.len)
        };
        if !is_ours && !is_envelope {
            cannot_recover(site, None);
        } else if is_ours && !joined.is_mismatch() {
            let loops = Reducer::<T>::OWN.packed;
            // SAFETY: the joined header is no mismatch and names this type (I10), so both messages have that many
            // bytes of its packed values.
            combining_for(Some(site), type_name::<T>, || unsafe {
                loops.prepend(&earlier[values.clone()], &mut later[values])
            });
        }
    }
}

impl<T: Reduce + Wire> Operator for OnBlocks<T> {
    unsafe fn apply(earlier: *const u8, later: *mut u8, len: usize, datatype: RawDatatype) {
        // SAFETY: MPI passes the live datatype of the reduction (I7).
        let size = unsafe { payload(datatype) };
        for start in (0..len).map(|index| index * size) {
            // SAFETY: the operation is only used on a `block`, which has no holes, so the buffer has `len` of that size.
            let earlier =
                unsafe { slice::from_raw_parts(earlier.wrapping_add(start).cast(), size) };
            // SAFETY: likewise, and the two buffers are separate (I7).
            let later =
                unsafe { slice::from_raw_parts_mut(later.wrapping_add(start).cast(), size) };
            // SAFETY: each element is an envelope or a block of a batch (I13).
            unsafe { Self::combine(earlier, later) };
        }
    }
}

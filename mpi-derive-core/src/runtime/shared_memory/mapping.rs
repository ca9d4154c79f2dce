//! Memory that the ranks of a node share.
//!
//! It is a file without a name, which the first rank makes and the others open through `/proc`. So nothing is left
//! behind however the job ends, no other user can open it, and a small `/dev/shm` does not matter. Each rank can
//! unmap it without the others, which one of MPI's windows would not allow.

use crate::runtime::comm::Comm;
use memmap2::MmapRaw;
use std::ffi::CStr;
use std::fs::File;
use std::ops::Range;

/// A mapping whose pages only take up memory once they are reserved. Touching any other page may fault.
pub(super) struct Mapping {
    pub(super) memory: MmapRaw,
    file: File,
}

impl Mapping {
    /// Gets the memory for these `bytes` from the system. `None` if it has none, in which case nothing has changed.
    pub(super) fn reserve(&self, bytes: Range<usize>) -> Option<()> {
        allocate(&self.file, bytes, true)
    }

    /// Gives the memory of these `bytes` back to the system.
    ///
    /// # Safety
    ///
    /// No rank may touch the bytes until they have been reserved again.
    pub(super) unsafe fn release(&self, bytes: Range<usize>) {
        if !bytes.is_empty() {
            // If this fails, the memory is freed with the file.
            allocate(&self.file, bytes, false);
        }
    }
}

/// Collective over a node's ranks: a zeroed mapping of `each` bytes per rank, of which the first `reserved` are
/// reserved. The `name` only shows in `/proc`. `None` on all the ranks if any of them can't have the mapping.
#[cfg(target_os = "linux")]
pub(super) fn share(node: &Comm, name: &CStr, each: usize, reserved: usize) -> Option<Mapping> {
    use std::fs::{self, Metadata};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;

    let identity = |metadata: Metadata| [metadata.dev(), metadata.ino()];
    let len = each.checked_mul(node.len());
    let made = (len.filter(|_| node.rank == 0)).and_then(|len| create(name, len));
    let mut address = Vec::new();
    if let Some((file, Ok(metadata))) = made.as_ref().map(|file| (file, file.metadata())) {
        address.extend([std::process::id().into(), file.as_raw_fd() as u64]);
        address.extend(identity(metadata));
    }
    node.broadcast(0, &mut address);

    let attach = || {
        let [process, descriptor, device, inode] = address[..].try_into().ok()?;
        let path = format!("/proc/{process}/fd/{descriptor}");
        // In another container, the same process id may belong to another process.
        if identity(fs::metadata(&path).ok()?) != [device, inode] {
            return None;
        }
        let file = File::options().read(true).write(true).open(path).ok()?;
        // Under `ulimit -v`, addresses that are not in use yet may only take a small part of that limit.
        if reserved < each && len? as libc::rlim_t > limit(libc::RLIMIT_AS as _) / 64 {
            return None;
        }
        let mapping = Mapping {
            memory: MmapRaw::map_raw(&file).ok()?,
            file,
        };
        // A core dump would fill every page that is not reserved.
        mapping.memory.advise(memmap2::Advice::DontDump).ok()?;
        let start = node.index() * each;
        mapping.reserve(start..start + reserved)?;
        Some(mapping)
    };
    let mapping = attach();
    // The first rank keeps its file open until all have tried.
    let everywhere = node.on_all(mapping.is_some());
    mapping.filter(|_| everywhere)
}

/// Gives the `file` memory for these `bytes` if they are `wanted`, and otherwise takes it away.
#[cfg(target_os = "linux")]
fn allocate(file: &File, bytes: Range<usize>, wanted: bool) -> Option<()> {
    use std::io;
    use std::os::fd::AsRawFd;

    let punch = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    let mode = if wanted { 0 } else { punch };
    let (start, len) = (bytes.start.try_into().ok()?, bytes.len().try_into().ok()?);
    // SAFETY: the call takes no pointer.
    while unsafe { libc::fallocate(file.as_raw_fd(), mode, start, len) } != 0 {
        // Try again after a signal, such as a sampling profiler's.
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
    }
    Some(())
}

/// This process's limit for a `resource`, as `ulimit` sets it.
#[cfg(target_os = "linux")]
fn limit(resource: u8) -> libc::rlim_t {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the call only writes the limit.
    unsafe { libc::getrlimit(resource.into(), &mut limit) };
    limit.rlim_cur
}

#[cfg(target_os = "linux")]
fn create(name: &CStr, len: usize) -> Option<File> {
    use std::fs::Permissions;
    use std::os::fd::FromRawFd;
    use std::os::unix::fs::PermissionsExt;

    // Growing a file past `ulimit -f` kills the process.
    if len as libc::rlim_t > limit(libc::RLIMIT_FSIZE as _) {
        return None;
    }
    // glibc only has a function for this from 2.27 on.
    // SAFETY: the name ends in a 0, and the call takes no other pointer.
    let descriptor =
        unsafe { libc::syscall(libc::SYS_memfd_create, name.as_ptr(), libc::MFD_CLOEXEC) }
            as libc::c_int;
    if descriptor < 0 {
        return None;
    }
    // SAFETY: the descriptor is new, so the file is its only owner.
    let file = unsafe { File::from_raw_fd(descriptor) };
    file.set_permissions(Permissions::from_mode(0o600)).ok()?;
    file.set_len(len as u64).ok()?;
    Some(file)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn share(_: &Comm, _: &CStr, _: usize, _: usize) -> Option<Mapping> {
    None
}

#[cfg(not(target_os = "linux"))]
fn allocate(_: &File, _: Range<usize>, _: bool) -> Option<()> {
    None
}

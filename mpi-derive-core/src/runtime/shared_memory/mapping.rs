//! Memory that the ranks of a node share.
//!
//! It is a file without a name, which the first rank makes and the others open through `/proc`. So nothing is left
//! behind however the job ends, no other user can open it, and a small `/dev/shm` does not matter. Each rank can
//! unmap it without the others, which one of MPI's windows would not allow.

use crate::runtime::comm::Comm;
use memmap2::MmapRaw;

/// Collective over a node's ranks: a zeroed mapping of `each` bytes per rank. This rank's part is
/// reserved, so once every rank has `Some`, no access can fault.
#[cfg(target_os = "linux")]
pub(in crate::runtime) fn share(node: &Comm, each: usize) -> Option<MmapRaw> {
    use std::fs::{self, File, Metadata};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;

    let identity = |metadata: Metadata| [metadata.dev(), metadata.ino()];
    let made = (node.rank == 0)
        .then(|| create(each * node.len()))
        .flatten();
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
        let (start, len) = (
            (node.index() * each).try_into().ok()?,
            each.try_into().ok()?,
        );
        // SAFETY: the call takes no pointer.
        while unsafe { libc::fallocate(file.as_raw_fd(), 0, start, len) } != 0 {
            // Try again after a signal, such as a sampling profiler's.
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return None;
            }
        }
        MmapRaw::map_raw(&file).ok()
    };
    let mapping = attach();
    // The first rank keeps its file open until all have tried.
    let everywhere = node.on_all(mapping.is_some());
    mapping.filter(|_| everywhere)
}

#[cfg(target_os = "linux")]
fn create(len: usize) -> Option<std::fs::File> {
    use std::fs::{File, Permissions};
    use std::os::fd::FromRawFd;
    use std::os::unix::fs::PermissionsExt;

    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the call only writes the limit.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    // Growing a file past `ulimit -f` kills the process.
    if len as libc::rlim_t > limit.rlim_cur {
        return None;
    }
    // glibc only has a function for this from 2.27 on.
    // SAFETY: the name ends in a 0, and the call takes no other pointer.
    let descriptor = unsafe {
        libc::syscall(
            libc::SYS_memfd_create,
            c"mpi-derive".as_ptr(),
            libc::MFD_CLOEXEC,
        )
    } as libc::c_int;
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
pub(in crate::runtime) fn share(_: &Comm, _: usize) -> Option<MmapRaw> {
    None
}

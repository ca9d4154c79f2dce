//! Replacing a file whole or not at all. Only the first rank uses this.
//!
//! The new file is written under a random name in a hidden *work folder* beside the path, and is then renamed. A job
//! that is killed leaves its file there, and the next write to the path deletes it. To tell an abandoned file from one
//! that is still being written, each new file has a *lock file* that the writer's first rank holds. A lock on the new file
//! itself would block MPI's own locks on NFS.
//!
//! Where locks don't work, a write may delete the new file of another write to the same path, which then fails. No
//! write can rename a file other than its own.

use super::source::require_regular;
use crate::layout::fingerprint::digest_of;
use std::ffi::{OsStr, c_int};
use std::fs::{self, File, Metadata, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

/// The most symbolic links that are followed, as in Linux.
const MOST_LINKS: usize = 40;
/// How often to make the work folder, if other writes to the same path keep removing it.
const MOST_TRIES: usize = 100;
/// The most characters of the file's name that the work folder's name repeats.
const LONGEST_NAME: usize = 48;
const LOCK: &str = "lock";

/// A new file, which is deleted unless it is [committed](Self::commit).
pub(super) struct Replacement {
    target: PathBuf,
    /// The folder that holds the target.
    parent: File,
    /// The older file at the target.
    older: Option<Metadata>,
    new_file: File,
    /// The claim is the last field, so that `new_file` is closed before it is deleted. NFS keeps a deleted file that is
    /// open.
    claim: Claim,
}

/// A name in a work folder. Dropping it deletes the files of that name, and the folder if that is then empty.
struct Claim {
    path: PathBuf,
    lock: Option<File>,
}

impl Replacement {
    pub(super) fn begin(path: &Path) -> io::Result<Self> {
        let target = without_links(path)?;
        let older = match fs::metadata(&target) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            metadata => Some(metadata?),
        };
        if let Some(older) = &older {
            require_regular(older)?;
            // A rename would replace even a file that its owner has made read-only.
            File::options().write(true).open(&target)?;
        }
        let name =
            (target.file_name()).ok_or_else(|| io::Error::other("the path names no file"))?;
        let work_folder = target.with_file_name(name_of_work_folder(name));
        let parent = File::open(target.with_file_name("."))
            .map_err(|error| io::Error::other(format!("its folder does not open: {error}")))?;

        delete_abandoned(&work_folder);
        // The older file may be private, and its permissions are only copied at the end.
        let mode = if older.is_some() { 0o600 } else { 0o666 };
        let mut tries = 1..MOST_TRIES;
        loop {
            match Claim::with_new_file(&work_folder, mode) {
                Err(error) if error.kind() == ErrorKind::NotFound && tries.next().is_some() => {}
                made => {
                    let no_new_file = |error: io::Error| {
                        io::Error::other(format!(
                            "no new file can be made in {work_folder:?}: {error}"
                        ))
                    };
                    let (claim, new_file) = made.map_err(no_new_file)?;
                    return Ok(Self {
                        target,
                        parent,
                        older,
                        new_file,
                        claim,
                    });
                }
            }
        }
    }

    /// Where the new file is until it is committed.
    pub(super) fn path(&self) -> &Path {
        &self.claim.path
    }

    /// Puts the new file, which must be complete and on the disk, in the place of the older one.
    pub(super) fn commit(self) -> io::Result<()> {
        if let Some(older) = &self.older {
            // Most users may not give a file away, and some file systems have no owners or permissions.
            _ = fchown(&self.new_file, Some(older.uid()), None);
            let is_same_group = fchown(&self.new_file, None, Some(older.gid())).is_ok();
            // Another group does not get the rights of the older file's group.
            let mode = older.mode() & if is_same_group { 0o777 } else { 0o707 };
            _ = self.new_file.set_permissions(Permissions::from_mode(mode));
        }
        fs::rename(self.path(), &self.target)?;
        drop(self.claim);
        match self.parent.sync_all() {
            // Some file systems have no way, and no need, to sync a folder.
            Err(error)
                if !matches!(
                    error.kind(),
                    ErrorKind::InvalidInput | ErrorKind::Unsupported
                ) =>
            {
                Err(io::Error::other(format!(
                    "the new file is in place, but may not be on the disk: {error}"
                )))
            }
            _ => Ok(()),
        }
    }
}

impl Claim {
    fn with_new_file(work_folder: &Path, mode: u32) -> io::Result<(Self, File)> {
        match fs::create_dir(work_folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let random = RandomState::new().hash_one(std::process::id());
        let mut claim = Self {
            path: work_folder.join(format!("{random:016x}")),
            lock: None,
        };
        let lock = File::create_new(claim.path.with_extension(LOCK))?;
        _ = take_lock(claim.lock.insert(lock), libc::LOCK_EX);
        let mut options = File::options();
        let new_file = options
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(&claim.path)?;
        Ok((claim, new_file))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
        self.lock = None;
        _ = fs::remove_file(self.path.with_extension(LOCK));
        _ = self.path.parent().map(fs::remove_dir);
    }
}

/// Deletes the files of earlier writes whose jobs were killed.
fn delete_abandoned(work_folder: &Path) {
    for entry in fs::read_dir(work_folder).into_iter().flatten().flatten() {
        let lock_path = entry.path();
        if is_lock_file(&lock_path)
            && let Ok(lock) = File::options().write(true).open(&lock_path)
            && !is_held_by_another(&lock)
        {
            drop(Claim {
                path: lock_path.with_extension(""),
                lock: Some(lock),
            });
        }
    }
}

/// Whether the `path` has the name that a [`Claim`] gives its lock file.
fn is_lock_file(path: &Path) -> bool {
    let stem = path.file_stem().and_then(OsStr::to_str).unwrap_or("");
    path.extension() == Some(LOCK.as_ref())
        && stem.len() == 16
        && u64::from_str_radix(stem, 16).is_ok()
}

/// Takes the `lock` if it is free. Where locks don't work, none counts as held.
fn is_held_by_another(lock: &File) -> bool {
    let taken = take_lock(lock, libc::LOCK_EX | libc::LOCK_NB);
    taken.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// The standard library's `File::lock` needs Rust 1.89.
fn take_lock(file: &File, how: c_int) -> io::Result<()> {
    // SAFETY: the descriptor is open, and the call takes no pointer.
    match unsafe { libc::flock(file.as_raw_fd(), how) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The work folder's name differs for each file's `name`, and is short enough for any file system.
fn name_of_work_folder(name: &OsStr) -> String {
    let start = String::from_iter(name.to_string_lossy().chars().take(LONGEST_NAME));
    format!(".{start}.{:08x}.partial", digest_of(name) as u32)
}

/// The file that `path` leads to, through any symbolic links at its end. A rename would replace the link itself.
fn without_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(link) => path = path.with_file_name(link),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::from_raw_os_error(libc::ELOOP))
}

//! Reading and writing a file's bytes through MPI-IO.
//!
//! Each rank opens the file by itself, and no call here waits for another rank. MPI's collective calls on files can't
//! report an error safely: MPICH's hang if one rank fails (pmodels/mpich#6585), and Open MPI's count the bytes that
//! were asked for, not those that were read (open-mpi/ompi#14015).

use super::active::Active;
use super::arguments::{source, target};
use super::private::{self, Private};
use super::request::LONGEST_MESSAGE;
use crate::layout::bytes::Bytes;
use crate::sys::abort::error_text;
use crate::sys::handles::datatype::{byte, count};
use mpi::ffi::{self, MPI_File, MPI_Offset, MPI_Status};
use std::ffi::{CString, c_int};
use std::fs::File;
use std::marker::PhantomData;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::{io, mem};

/// The folder that has a name for each of this process's open files.
const OPEN_FILES: &str = if cfg!(target_os = "linux") {
    "/proc/self/fd"
} else {
    "/dev/fd"
};

#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Read,
    Write,
}

/// MPI's handle of a file that this process has open. It is closed when it is dropped.
pub(crate) struct MpiFile<'a> {
    raw: MPI_File,
    file: &'a File,
    /// The communicator of this rank alone, on which the file is open.
    _alone: Private,
    _active: PhantomData<&'a Active>,
}

impl<'a> MpiFile<'a> {
    /// MPI gets the `file` by its descriptor's name, and never sees the user's path. MPICH would take what is before
    /// a colon for the name of a file system, and Open MPI overflows a buffer on a long path (open-mpi/ompi#13565).
    pub(crate) fn open(active: &'a Active, file: &'a File, mode: Mode) -> io::Result<Self> {
        // MPI duplicates the communicator, so there must be room for a second one.
        let alone = private::alone(active)
            .filter(|_| private::alone(active).is_some())
            .ok_or_else(|| io::Error::other("MPI has no communicator left to open it on"))?;
        let name = CString::new(format!("{OPEN_FILES}/{}", file.as_raw_fd()))?;
        let mode = match mode {
            Mode::Read => ffi::MPI_MODE_RDONLY,
            Mode::Write => ffi::MPI_MODE_WRONLY,
        };
        // SAFETY: the communicator is live (I5), the name ends in a 0, and the call only writes the handle.
        let (code, raw) = unsafe {
            let (mut raw, comm) = (ffi::RSMPI_FILE_NULL, alone.raw);
            let (name, info) = (name.as_ptr(), ffi::RSMPI_INFO_NULL);
            (
                ffi::MPI_File_open(comm, name, mode as c_int, info, &mut raw),
                raw,
            )
        };
        succeeded("MPI_File_open", code)?;
        Ok(Self {
            raw,
            file,
            _alone: alone,
            _active: PhantomData,
        })
    }

    /// Writes all the `bytes`, from `offset` on. After an error, the file may hold anything in their place.
    pub(crate) fn write_at(&self, offset: u64, bytes: &Bytes) -> io::Result<()> {
        for (start, part) in starts(offset).zip(bytes.chunks(LONGEST_MESSAGE)) {
            let (address, len) = (source(part), count(part.len()));
            // SAFETY: the file is open, and the part has `len` bytes.
            let write = |status: *mut MPI_Status| unsafe {
                ffi::MPI_File_write_at(self.raw, start as MPI_Offset, address, len, byte(), status)
            };
            let cause = || {
                system_error(start, part.len(), |zeros, at| {
                    self.file.write_all_at(zeros, at)
                })
            };
            moved_all("MPI_File_write_at", len, write).map_err(|error| cause().unwrap_or(error))?;
        }
        #[cfg(target_os = "linux")]
        self.start_syncing(offset, bytes.len());
        Ok(())
    }

    /// Lets the disk take these bytes while the next ones are written, which shortens the sync at the end. That sync
    /// reports any error.
    #[cfg(target_os = "linux")]
    fn start_syncing(&self, offset: u64, len: usize) {
        // A length of 0 would stand for the rest of the file.
        if len > 0 {
            let (descriptor, flags) = (self.file.as_raw_fd(), libc::SYNC_FILE_RANGE_WRITE);
            // SAFETY: the descriptor is open, and the call takes no pointer.
            unsafe { libc::sync_file_range(descriptor, offset as i64, len as i64, flags) };
        }
    }

    /// Fills all the `bytes`, from `offset` on.
    pub(crate) fn read_at(&self, offset: u64, bytes: &mut Bytes) -> io::Result<()> {
        for (start, part) in starts(offset).zip(bytes.chunks_mut(LONGEST_MESSAGE)) {
            let (len, address) = (count(part.len()), target(part));
            // SAFETY: the file is open, and the part is room for `len` bytes.
            let read = |status: *mut MPI_Status| unsafe {
                ffi::MPI_File_read_at(self.raw, start as MPI_Offset, address, len, byte(), status)
            };
            let cause = || {
                system_error(start, len as usize, |room, at| {
                    self.file.read_at(room, at).map(drop)
                })
            };
            moved_all("MPI_File_read_at", len, read).map_err(|error| cause().unwrap_or(error))?;
        }
        Ok(())
    }

    /// Closes MPI's handle, and waits until what this rank has written is on the disk. We wait in `fsync` and not in
    /// `MPI_File_sync`, as only the system gives the cause of a failure.
    pub(crate) fn close_and_sync(mut self) -> io::Result<()> {
        self.close()?;
        self.file.sync_all()
    }

    fn close(&mut self) -> io::Result<()> {
        // SAFETY: a constant of the library.
        let null = unsafe { ffi::RSMPI_FILE_NULL };
        let mut raw = mem::replace(&mut self.raw, null);
        if raw == null {
            return Ok(());
        }
        // SAFETY: the handle is live, and is not used again. The borrowed `Active` proves that MPI is running (I4).
        succeeded("MPI_File_close", unsafe { ffi::MPI_File_close(&mut raw) })
    }
}

impl Drop for MpiFile<'_> {
    fn drop(&mut self) {
        // The file has only been read, or else is about to be deleted.
        _ = self.close();
    }
}

/// Where each part of a long read or write starts.
fn starts(offset: u64) -> impl Iterator<Item = u64> {
    (offset..).step_by(LONGEST_MESSAGE)
}

/// Open MPI gives no cause for a failed read or write. So we `repeat` the read or write by the system's own call, on the
/// `len` bytes from `start` on. Every byte is tried, as even a full disk takes a byte in a block that the file already has.
#[cold]
fn system_error(
    start: u64,
    len: usize,
    repeat: impl Fn(&mut [u8], u64) -> io::Result<()>,
) -> Option<io::Error> {
    const AT_ONCE: usize = 64 << 10;
    let mut buffer = vec![0; AT_ONCE];
    let mut steps = (0..len).step_by(AT_ONCE);
    steps.find_map(|done| repeat(&mut buffer[..AT_ONCE.min(len - done)], start + done as u64).err())
}

fn succeeded(function: &str, code: c_int) -> io::Result<()> {
    if code == 0 {
        return Ok(());
    }
    let text = error_text(code);
    Err(io::Error::other(format!("{function} failed: {text}")))
}

/// Makes the `call` to that `function`, which must move `len` bytes. On a full disk, Open MPI only reports a short
/// count, and so do both libraries for a read past the end.
fn moved_all(
    function: &str,
    len: c_int,
    call: impl FnOnce(*mut MPI_Status) -> c_int,
) -> io::Result<()> {
    // SAFETY: a status is made of integers, which may be zero.
    let (mut status, mut moved) = (unsafe { mem::zeroed() }, 0);
    succeeded(function, call(&mut status))?;
    // SAFETY: MPI has filled the status, and this call only writes the count.
    unsafe { call!(MPI_Get_count(&status, byte(), &mut moved)) };
    if moved == len {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "{function} moved only {moved} of {len} bytes"
    )))
}

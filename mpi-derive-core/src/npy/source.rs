//! A file that a rank has opened to read.

use super::fault::Fault;
use super::header::Header;
use crate::check::error::ErrorKind;
use crate::layout::fingerprint::digest_of;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

pub(super) struct Source {
    pub(super) file: File,
    pub(super) header: Header,
    /// The file's length and the time of its last change, from before the header was read.
    state: (u64, SystemTime),
}

impl Source {
    /// Only the first rank reports `FileNotFound`. A program takes that kind to mean that there is nothing to restart from,
    /// which is not so if only some host lacks the file.
    pub(super) fn open(path: &Path, is_first_rank: bool) -> Result<Self, Fault> {
        let metadata = fs::metadata(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if is_first_rank => Fault::new(ErrorKind::FileNotFound, error),
            io::ErrorKind::NotFound => not_shared(error),
            _ => error.into(),
        })?;
        // Opening a pipe would wait for a writer.
        require_regular(&metadata)?;
        let file = File::open(path)?;
        let state = state_of(&file)?;
        let header = Header::read(&file)?;
        Ok(Self {
            file,
            header,
            state,
        })
    }

    /// A number that is the same on all ranks that have opened the same file, or exact copies of it.
    pub(super) fn digest(&self) -> u64 {
        digest_of((self.state, &self.header.bytes))
    }

    /// Checks that the file holds exactly what its header says.
    pub(super) fn check_len(&self) -> Result<(), Fault> {
        let (len, shape) = (self.state.0, &self.header.shape);
        let cause = match self.header.file_len() {
            Some(claimed) if claimed == len => return Ok(()),
            Some(claimed) if claimed < len => format!(
                "it has {len} bytes, but its array of the shape {shape:?} ends after {claimed}; it is damaged, or holds more than one array"
            ),
            Some(claimed) => format!(
                "it is cut short: it has {len} bytes, but its shape {shape:?} needs {claimed}"
            ),
            None => {
                format!("its header claims the shape {shape:?}, which is more than any file holds")
            }
        };
        Err(Fault::invalid(cause))
    }

    /// Checks that no other program has written to the file since it was opened.
    pub(super) fn check_unchanged(&self) -> io::Result<()> {
        if state_of(&self.file)? == self.state {
            return Ok(());
        }
        Err(io::Error::other("it has changed while it was being read"))
    }
}

fn state_of(file: &File) -> io::Result<(u64, SystemTime)> {
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}

pub(super) fn require_regular(metadata: &fs::Metadata) -> io::Result<()> {
    if metadata.is_file() {
        return Ok(());
    }
    let what = if metadata.is_dir() {
        "a folder"
    } else {
        "a device or a pipe"
    };
    Err(io::Error::other(format!(
        "it is {what}, and not a regular file"
    )))
}

/// The fault of a rank that does not see what the first rank sees.
pub(super) fn not_shared(cause: impl std::fmt::Display) -> Fault {
    let cause = format!(
        "{cause}; every rank must see the same folder at this path, as on a shared file system"
    );
    Fault::new(ErrorKind::Io, cause)
}

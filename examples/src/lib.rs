//! Checkpoints of several arrays, of which a crash always leaves one whole set.
//!
//! Two sets of files take turns. `latest.npy` names the set that is whole, and is only replaced once all of the other
//! set is on the disk.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_core::{Error, ErrorKind};
use std::fs;
use std::path::{Path, PathBuf};

const LATEST: &str = "latest.npy";

/// The only item of `latest.npy`.
#[derive(Equivalence)]
struct Latest<P> {
    /// 0 or 1.
    set: u8,
    progress: P,
}

/// The checkpoints of one run. Its *progress* is what a restart needs besides the arrays, such as the step's number.
pub struct Checkpoints<'a> {
    world: &'a SimpleCommunicator,
    folder: PathBuf,
    whole_set: u8,
}

impl<'a> Checkpoints<'a> {
    /// Collective. Makes the `folder` if it is new, and otherwise gives the progress of its latest checkpoint.
    pub fn open<P: Whole>(
        world: &'a SimpleCommunicator,
        folder: &Path,
    ) -> Result<(Self, Option<P>), Error> {
        let made = (world.rank() == 0)
            .then(|| make_folders(folder))
            .transpose();
        world.all_ok(made.map_err(|error| format!("{folder:?}: {error}")))?;
        let latest = match world.read_npy::<Latest<P>>(folder.join(LATEST)) {
            Err(error) if error.kind() == ErrorKind::FileNotFound => None,
            // Rank 0's share is the one item, which every rank needs.
            share => world.all_gather(&share?)?.0.pop(),
        };
        let checkpoints = Self {
            world,
            folder: folder.to_owned(),
            whole_set: latest.as_ref().map_or(1, |latest| latest.set),
        };
        Ok((checkpoints, latest.map(|latest| latest.progress)))
    }

    /// The folder with the arrays of the latest checkpoint.
    pub fn latest(&self) -> PathBuf {
        self.folder.join(self.whole_set.to_string())
    }

    /// Collective. Has `write` put the arrays into a folder, and then makes that the latest checkpoint.
    pub fn save<P: Whole>(
        &mut self,
        progress: P,
        write: impl FnOnce(&Path) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let set = u8::from(self.whole_set == 0);
        write(&self.folder.join(set.to_string()))?;
        let latest = (self.world.rank() == 0).then_some(Latest { set, progress });
        self.world
            .write_npy(self.folder.join(LATEST), latest.as_slice())?;
        self.whole_set = set;
        Ok(())
    }
}

fn make_folders(folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder.join("0"))?;
    fs::create_dir_all(folder.join("1"))
}

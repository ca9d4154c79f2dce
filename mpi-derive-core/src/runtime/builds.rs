//! Whether the ranks that run one program run one build of it.
//!
//! A host with a stale copy of the program gives wrong results that no digest of a type can show, as when a
//! `with` function has been edited. Executables with different names are taken to differ on purpose.

use super::comm::Comm;
use super::listing::{list, name_ranks};
use crate::layout::fingerprint::digest_of;
use findshlibs::{IterationControl, SharedLibrary, TargetSharedLibrary};
use mpi::Rank;
use std::collections::BTreeMap;
use std::env;

/// In place of a digest, on a rank that does not know its executable's name or build id.
const UNKNOWN: [u64; 2] = [0; 2];

/// Collective, on a duplicate of the world. Gives the text of an error if executables of one name have different
/// build ids.
pub(crate) fn different_builds(comm: &Comm) -> Option<String> {
    let path = env::current_exe().unwrap_or_default();
    let name = path.file_name().map(|name| name.to_string_lossy());
    let own = (name.as_ref().zip(build_id())).map(|(name, id)| [digest_of(name), digest_of(id)]);
    let all = comm.all_gather(own.unwrap_or(UNKNOWN));

    let mut by_name = BTreeMap::<u64, BTreeMap<u64, Vec<Rank>>>::new();
    for (rank, [name, id]) in (0..).zip(all).filter(|(_, digests)| *digests != UNKNOWN) {
        by_name
            .entry(name)
            .or_default()
            .entry(id)
            .or_default()
            .push(rank);
    }
    let builds = by_name.into_values().find(|builds| builds.len() > 1)?;
    let mut builds = Vec::from_iter(builds.into_values());
    builds.sort();
    let name = comm.broadcast_text(builds[0][0], &name.unwrap_or_default());
    let ranks = list(
        builds
            .iter()
            .map(|ranks| format!("one on {}", name_ranks(ranks))),
    );
    Some(format!(
        "the ranks run different builds of {name:?}: {ranks}\n  copy the same executable to every host; if the \
         builds are meant to differ, give them different file names"
    ))
}

/// The hash of the executable that its linker has written, if there is one.
fn build_id() -> Option<Vec<u8>> {
    let mut id = None;
    // The executable comes before its libraries.
    TargetSharedLibrary::each(|executable| {
        id = executable.id().map(|id| id.as_bytes().to_vec());
        IterationControl::Break
    });
    id
}

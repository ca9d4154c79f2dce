//! What is fixed for the life of the process: which MPI it has, and the settings that its first call reads. The
//! settings are the environment variables, and MPI's threading level and tags.

use super::attributes::attribute;
use crate::sys::abort::say;
use crate::sys::library::is_named;
use mpi::environment::threading_support;
use mpi::{Rank, Tag, Threading, ffi};
use std::collections::BTreeMap;
use std::env;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::time::Duration;

/// Values for the variables that this process does not have. A test's ranks get them as arguments.
pub(crate) static FALLBACKS: OnceLock<BTreeMap<String, String>> = OnceLock::new();

pub(super) static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// `None` before the first call.
pub(crate) fn settings() -> Option<&'static Settings> {
    SETTINGS.get()
}

/// Whether the loaded library is Open MPI.
pub(super) fn is_open_mpi() -> bool {
    is_named("Open MPI")
}

pub(crate) struct Settings {
    pub(crate) threading: Threading,
    pub(super) highest_tag: Tag,
    pub(crate) shared_memory: bool,
    pub(crate) stall: Option<Duration>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) check_sites: bool,
    pub(crate) check_launcher: bool,
    pub(crate) profile: bool,
    /// For tests: the made-up node of this rank, which splits a real node. `MPI_DERIVE_TEST_NODES` has a letter for
    /// each rank of the world, and is repeated if it is too short.
    pub(crate) test_node: Option<u8>,
}

impl Settings {
    /// Reads the settings. A variable that does not parse is reported, and its default is used.
    pub(super) fn read(rank: Rank) -> Self {
        let switch = |name: &str, default: bool| {
            let parse = |text: &str| ["0", "1"].contains(&text).then_some(text == "1");
            variable(rank, name, "0 or 1", parse).unwrap_or(default)
        };
        let seconds = |name: &str, default: u64| {
            let parse = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
            let value = variable(rank, name, "a number of seconds", parse);
            Some(value.unwrap_or(Duration::from_secs(default))).filter(|time| !time.is_zero())
        };
        let node = |letters: &str| Some(letters.as_bytes()[rank as usize % letters.len()]);
        Self {
            threading: threading_support(),
            highest_tag: highest_tag(),
            shared_memory: switch("MPI_DERIVE_SHARED_MEMORY", true),
            stall: seconds("MPI_DERIVE_STALL_SECONDS", 600),
            timeout: seconds("MPI_DERIVE_TIMEOUT_SECONDS", 0),
            check_sites: switch("MPI_DERIVE_CHECK_SITES", true),
            check_launcher: switch("MPI_DERIVE_CHECK_LAUNCHER", true),
            profile: switch("MPI_DERIVE_PROFILE", false),
            test_node: variable(rank, "MPI_DERIVE_TEST_NODES", "letters", node),
        }
    }
}

fn variable<T>(
    rank: Rank,
    name: &str,
    wanted: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Option<T> {
    let given = || Some(FALLBACKS.get()?.get(name)?.into());
    let text = (env::var_os(name).or_else(given)).filter(|text| !text.is_empty())?;
    let value = text.to_str().and_then(parse);
    if value.is_none() {
        say(format_args!(
            "rank {rank} ignores {name}={text:?}, which is not {wanted}"
        ));
    }
    value
}

fn highest_tag() -> Tag {
    // SAFETY: the value of this attribute is the address of an `int` that MPI keeps.
    let highest = unsafe { attribute::<Tag>(ffi::RSMPI_COMM_WORLD, ffi::MPI_TAG_UB as c_int) };
    // The MPI standard promises tags up to 32,767.
    highest.map_or(32_767, |highest| *highest)
}

//! `#[mpi_derive_core::test]`. Some tests run others of this file, to see what a user would.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_core::{self as renamed, Error};
use std::process::{self, Command};
use std::time::Duration;
use std::{env, fs, thread};

#[mpi_derive_core::test(ranks = [1, 2, 5])]
fn totals(world: &SimpleCommunicator) -> Result<(), Error> {
    let size = world.size();
    assert_eq!(world.all_reduce(&Sum(world.rank()))?, Sum((0..size).sum()));
    println!("one of {size}");
    Ok(())
}

/// The forms that must compile without a warning.
mod forms {
    use super::*;

    #[renamed::test(ranks = [2], timeout = 30, derive_crate = "renamed")]
    fn r#type(world: &impl Communicator) {
        assert_eq!(world.size(), 2);
    }

    macro_rules! from_a_macro {
        ($name:ident, $ranks:expr, $world:ty) => {
            #[mpi_derive_core::test(ranks = [$ranks])]
            fn $name(world: $world) -> Result<(), Box<dyn std::error::Error>> {
                assert_eq!(world.size(), "1".parse()?);
                Ok(())
            }
        };
    }

    from_a_macro!(world, 1, &SimpleCommunicator);

    #[mpi_derive_core::test(ranks = [1])]
    #[cfg(not(test))]
    fn left_out(_: &NoSuchType) {}
}

#[mpi_derive_core::test(ranks = [2])]
#[cfg_attr(test, ignore = "another test runs it")]
fn ignored(world: &SimpleCommunicator) {
    assert!(
        world.rank() == 0 || env::var_os("FAIL").is_none(),
        "as told"
    );
}

#[mpi_derive_core::test(ranks = [3])]
#[should_panic(expected = "rank 2 panicked in the job: the last")]
fn a_panic(world: &SimpleCommunicator) {
    assert!(world.rank() < 2, "the last");
    world.barrier();
}

/// Another test runs these, one after the other in one process.
mod beside {
    use super::*;

    #[test]
    #[ignore]
    fn a_plain_test_initializes() {
        std::mem::forget(mpi::initialize().unwrap());
    }

    #[mpi_derive_core::test(ranks = [2])]
    #[ignore]
    fn ours(world: &SimpleCommunicator) {
        assert_eq!(world.all_reduce(&Sum(1)), Ok(Sum(2)));
    }
}

/// Other tests run these. None has a rank that panics, so each must fail.
mod failing {
    use super::*;

    #[mpi_derive_core::test(ranks = [1, 2])]
    #[ignore]
    fn an_error(world: &SimpleCommunicator) -> Result<(), String> {
        (world.rank() > 0)
            .then_some(())
            .ok_or("no input".to_owned())
    }

    #[mpi_derive_core::test(ranks = [2])]
    #[ignore]
    #[should_panic]
    fn an_error_for_a_panic(_: &SimpleCommunicator) -> Result<(), String> {
        Err("rank 0 panicked long ago".to_owned())
    }

    #[mpi_derive_core::test(ranks = [1, 2])]
    #[ignore]
    fn an_exit(world: &SimpleCommunicator) {
        (world.rank() == 0).then(|| process::exit(0));
    }

    #[mpi_derive_core::test(ranks = [2])]
    #[ignore]
    #[should_panic]
    fn a_status(world: &SimpleCommunicator) {
        (world.rank() == 1).then(|| process::exit(3));
    }

    #[mpi_derive_core::test(ranks = [1])]
    #[ignore]
    fn an_end_that_nothing_sees(_: &SimpleCommunicator) {
        // SAFETY: the process ends.
        unsafe { libc::_exit(0) }
    }

    #[mpi_derive_core::test(ranks = [2], timeout = 20)]
    #[ignore]
    #[should_panic]
    fn a_deadlock(world: &SimpleCommunicator) {
        _ = world.any_process().receive_value::<u8>();
    }

    #[mpi_derive_core::test(ranks = [2], timeout = 6)]
    #[ignore]
    #[should_panic(expected = "time limit")]
    fn hangs(world: &SimpleCommunicator) {
        // SAFETY: no handler runs.
        unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
        println!("process {}", process::id());
        (world.rank() == 1).then(|| thread::sleep(Duration::MAX));
        _ = world.all_reduce(&Sum(1));
    }

    #[mpi_derive_core::test(ranks = [2])]
    #[ignore]
    fn is_interrupted(_: &SimpleCommunicator) {
        let folder = env::var("RANKS").unwrap();
        fs::write(format!("{folder}/{}", process::id()), "").unwrap();
        thread::sleep(Duration::MAX);
    }
}

/// Whether this file's tests pass with these `arguments` and `variables`, and all that they print.
fn harness(arguments: &[&str], variables: &[(&str, &str)]) -> (bool, String) {
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command
        .args(arguments)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.success(), text)
}

#[test]
fn each_count_is_a_test() {
    let (_, list) = harness(&["--list", "--format=terse", "totals"], &[]);
    let names = ["1_rank", "2_ranks", "5_ranks"].map(|end| format!("totals_on_{end}: test\n"));
    assert_eq!(list, names.concat());
    let (_, ignored) = harness(&["--list", "--format=terse", "--ignored", "--skip=::"], &[]);
    assert_eq!(ignored, "ignored_on_2_ranks: test\n");
}

#[test]
fn output_is_captured_as_usual() {
    let (passes, text) = harness(&["totals_on_2", "--test-threads=1"], &[]);
    assert!(passes && !text.contains("one of"), "{text}");
    let (passes, text) = harness(&["totals_on_2", "--nocapture"], &[]);
    assert!(passes && !text.contains("mpi-derive"), "{text}");
    let count = |phrase| text.matches(phrase).count();
    assert_eq!(
        [count("one of 2"), count("running 1 test")],
        [2, 1],
        "{text}"
    );
}

#[test]
fn a_failure_shows_the_ranks_message() {
    let (passes, text) = harness(&["ignored_on", "--ignored"], &[]);
    assert!(passes && text.contains("1 passed"), "{text}");
    let (passes, text) = harness(&["ignored_on", "--ignored"], &[("FAIL", "1")]);
    let (_, failure) = text
        .split_once("---- ignored_on_2_ranks stdout ----")
        .unwrap();
    assert!(
        !passes && failure.contains("rank 1 panicked in the job: as told"),
        "{text}"
    );
    // Once for the assertion, and once for the test.
    let place = format!("panicked at {}:", file!());
    assert_eq!(failure.matches(&place).count(), 2, "{text}");
}

#[test]
fn only_a_ranks_panic_satisfies_should_panic() {
    let fails_with = |test: &str, phrase: &str| {
        let (passes, text) = harness(&[test, "--ignored"], &[]);
        assert!(!passes && text.contains("0 passed"), "{text}");
        assert!(text.contains(phrase), "{text}");
    };
    fails_with("an_error_on", "rank 0 failed: no input");
    fails_with("an_error_for_a_panic", "only a panic on a rank");
    fails_with("an_end_that_nothing_sees", "the 1-rank job");
    fails_with("a_deadlock", "each other\nmpi-derive: rank 0 finds");
    if cfg!(target_env = "gnu") {
        fails_with("an_exit", "rank 0 exits with status 0");
        fails_with("a_status", "rank 1 exits with status 3");
    }
    let (passes, text) = harness(&["a_status", "--ignored"], &[("MPIRUN", "no-such-mpirun")]);
    assert!(!passes && text.contains("could not start"), "{text}");
}

/// As under nextest.
#[test]
fn processes_run_side_by_side() {
    let run = || harness(&["totals_on_2_ranks", "--exact", "--nocapture"], &[]);
    for other in [run; 6].map(thread::spawn) {
        let (passes, text) = other.join().unwrap();
        assert!(passes && text.contains("1 passed"), "{text}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_hang_ends_at_the_limit_and_leaves_no_process() {
    let (passes, text) = harness(&["hangs_on", "--ignored", "--nocapture"], &[]);
    assert!(
        !passes
            && text.contains("time limit of 6 s")
            && text.contains("rank 0 waits in `all_reduce`"),
        "{text}"
    );
    let ids = Vec::from_iter(
        text.lines()
            .filter_map(|line| Some(line.split_once("process ")?.1)),
    );
    let ids = Vec::from_iter(ids.into_iter().flat_map(str::parse::<u32>));
    assert_eq!(ids.len(), 2, "{text}");
    assert!(ids.into_iter().all(has_ended), "{text}");
}

#[cfg(target_os = "linux")]
fn has_ended(process: u32) -> bool {
    // That of a process which has ended is empty, until it is reaped.
    let command = fs::read(format!("/proc/{process}/cmdline"));
    command.unwrap_or_default().is_empty()
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_to_the_test_leaves_no_process_and_no_folder() {
    // `soon` gives up long before the ranks would end themselves, which is after a minute.
    use mpi_derive_tests::soon;
    use std::os::unix::process::CommandExt;

    let names = |folder: &str| {
        let entries = fs::read_dir(folder).unwrap();
        Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()))
    };
    // As Intel MPI's `mpirun` does, this script stays between the test and the launcher.
    let script = launcher_script("in-between", r#""$launcher" "$@"; exit"#);
    for (signal, launcher) in [
        (libc::SIGTERM, ""),
        (libc::SIGINT, ""),
        (libc::SIGKILL, &script),
    ] {
        let [ranks, temporary] = ["ranks", "temporary"].map(|name| {
            let folder = env::temp_dir().join(format!("{name}-{}", process::id()));
            fs::create_dir(&folder).unwrap();
            folder.display().to_string()
        });
        let mut test = Command::new(env::current_exe().unwrap())
            .args(["is_interrupted", "--ignored"])
            .envs([
                ("RANKS", &*ranks),
                ("TMPDIR", &temporary),
                ("MPIRUN", launcher),
            ])
            .stdout(process::Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        assert!(soon(|| names(&ranks).len() == 2));
        // SAFETY: the group is that of our own child, as it would be a terminal's.
        unsafe { libc::kill(-(test.id() as i32), signal) };
        assert!(!test.wait().unwrap().success());
        let ids = Vec::from_iter(names(&ranks).iter().map(|id| id.parse::<u32>().unwrap()));
        assert!(soon(|| ids.iter().copied().all(has_ended)), "{signal}");
        assert!(soon(|| names(&temporary).is_empty()), "{signal}");
        fs::remove_dir_all(ranks).unwrap();
        fs::remove_dir(temporary).unwrap();
    }
}

#[test]
fn a_missing_or_wrong_launcher_says_what_to_install() {
    let fails_with = |variables: &[(&str, &str)], phrase: &str| {
        let (passes, text) = harness(&["totals_on_2"], variables);
        assert!(
            !passes && text.contains(phrase) && text.contains("apt install"),
            "{text}"
        );
    };
    fails_with(
        &[("MPIRUN", "no-such-mpirun")],
        "could not start `no-such-mpirun`",
    );
    // As that of another MPI does, it starts a rank that knows of no other.
    let launcher = launcher_script("alone", r#"shift 2; exec "$@""#);
    fails_with(&[("MPIRUN", &launcher)], "size 1, and not 2");
    // A launcher beside the compiler of the build is found without the `PATH`.
    if option_env!("MPICC").is_none_or(|compiler| !compiler.contains('/')) {
        fails_with(
            &[("MPIRUN", ""), ("PATH", "/nowhere")],
            "is not on the PATH",
        );
    }
}

#[test]
fn a_plain_test_may_have_initialized_mpi() {
    let (passes, text) = harness(&["beside::", "--ignored", "--test-threads=1"], &[]);
    assert!(passes && text.contains("2 passed"), "{text}");
}

/// A value for `MPIRUN` that runs these `lines` of a shell, in which `$launcher` is that of the linked MPI.
fn launcher_script(name: &str, lines: &str) -> String {
    let script = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    let launcher = mpi_derive_tests::mpirun(1).unwrap();
    let launcher = launcher.get_program().display();
    fs::write(&script, format!("launcher='{launcher}'\n{lines}")).unwrap();
    format!("sh {script}")
}

#[test]
fn settings_reach_ranks_that_get_no_variables() {
    // Slurm's own variables are for the launcher, which must be allowed to share the cores of a step.
    let lines = r#"[ "$SLURM_OVERLAP$SLURM_OVERCOMMIT" = 11 ] && unset MPI_DERIVE_PROFILE && exec "$launcher" "$@""#;
    let launcher = launcher_script("no-variables", lines);
    let variables = [("MPIRUN", &*launcher), ("MPI_DERIVE_PROFILE", "1")];
    let (passes, text) = harness(&["totals_on_2", "--nocapture"], &variables);
    assert!(passes && text.contains("profile of 2 ranks"), "{text}");
}

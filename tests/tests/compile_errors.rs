//! What the compiler refuses, and what it says. `TRYBUILD=overwrite` updates the snapshots.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// The compiler that wrote the snapshots, without `rust-src`. Others word their own notes differently.
const SNAPSHOT_COMPILER: &str = "rustc 1.95.";
const CASES: &str = "MPI_DERIVE_UI_CASES";

fn run(directory: &Path) {
    let cases = trybuild::TestCases::new();
    // With a passing case, trybuild builds rather than checks, so that constant assertions fire.
    cases.pass("tests/ui/pass/*.rs");
    cases.compile_fail(directory.join("*.rs"));
}

fn is_snapshot_compiler() -> bool {
    let ask =
        |flag| String::from_utf8(Command::new("rustc").arg(flag).output().unwrap().stdout).unwrap();
    let has_sources = Path::new(ask("--print=sysroot").trim())
        .join("lib/rustlib/src/rust")
        .exists();
    ask("--version").starts_with(SNAPSHOT_COMPILER) && !has_sources
}

#[test]
fn compile_errors() {
    if let Some(copies) = env::var_os(CASES) {
        run(Path::new(&copies));
    } else if is_snapshot_compiler() {
        run(Path::new("tests/ui"));
    } else {
        compare_places();
    }
}

/// For another compiler: has it write snapshots of copies, and compares where their errors point.
fn compare_places() {
    let copies = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ui");
    _ = fs::remove_dir_all(&copies);
    fs::create_dir_all(&copies).unwrap();
    let files = fs::read_dir("tests/ui")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let cases = Vec::from_iter(files.filter(|path| path.extension() == Some("rs".as_ref())));
    let copy_of = |case: &Path| copies.join(case.file_name().unwrap());
    cases
        .iter()
        .for_each(|case| _ = fs::copy(case, copy_of(case)).unwrap());
    let mut again = Command::new(env::current_exe().unwrap());
    assert!(
        again
            .env(CASES, &copies)
            .env("TRYBUILD", "overwrite")
            .status()
            .unwrap()
            .success()
    );

    let places = |case: &Path| {
        let text = fs::read_to_string(case.with_extension("stderr")).unwrap();
        let name = format!("{}:", case.file_name().unwrap().display());
        let pairs = text
            .lines()
            .zip(text.lines().skip(1))
            .filter(|(line, _)| line.starts_with("error"));
        let mut places = Vec::from_iter(
            pairs.map(|(_, next)| next.split_once(&name).map(|(_, place)| place.to_owned())),
        );
        places.sort();
        places
    };
    for case in cases {
        assert_eq!(places(&copy_of(&case)), places(&case), "{}", case.display());
    }
}

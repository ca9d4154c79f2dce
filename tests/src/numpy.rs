//! NumPy itself, as the judge of our files and the maker of others.

use crate::Job;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::{env, fs};

/// Debian's NumPy is only known to the system's Python, which need not be the first on the `PATH`.
static PYTHON: LazyLock<&str> = LazyLock::new(|| {
    let has_numpy = |python: &&str| {
        let output = Command::new(python).args(["-c", "import numpy"]).output();
        output.is_ok_and(|output| output.status.success())
    };
    let found = ["python3", "/usr/bin/python3"].into_iter().find(has_numpy);
    found.expect("the tests need a `python3` that has NumPy")
});

/// The folder of one test's files, beside this executable. The test's own process empties it at its first use, and its
/// ranks find it by the same `name`.
pub fn folder(name: &str) -> PathBuf {
    static EMPTIED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let path = env::current_exe()
        .unwrap()
        .with_extension("files")
        .join(name);
    let mut emptied = EMPTIED.lock().unwrap();
    if !Job::is_rank() && !emptied.contains(&path) {
        _ = fs::remove_dir_all(&path);
        fs::create_dir_all(&path).unwrap();
        emptied.push(path.clone());
    }
    path
}

/// Runs a Python `script` in a `folder`, with what `python/forms.py` defines, unless this is a rank. Panics if the script fails.
#[track_caller]
pub fn numpy(folder: &Path, script: &str) {
    if Job::is_rank() {
        return;
    }
    let helpers = include_str!("../python/forms.py");
    let script = format!("import signal\nsignal.alarm(120)\n{helpers}\n{script}");
    let output = Command::new(*PYTHON)
        .args(["-c", &script])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

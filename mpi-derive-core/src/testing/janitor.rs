//! A shell that ends a job and removes its folder, however the test's own process ends.
//!
//! The shell waits for the end of a pipe that only the test has open. So it needs no signal handler in the user's
//! process, and also works after `SIGKILL`.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// The janitor's script. It reads the id of the launcher's process group, and gets the folder as an argument. On
/// `SIGTERM` a launcher ends its ranks, and it gets three seconds for that. The whole group gets the signal, as
/// Intel MPI's `mpirun` is a script that would not pass it on.
const SCRIPT: &str = r#"
    read -r group || exit
    read -r _
    kill -s TERM -- "-$group"
    tries=60
    while kill -s 0 -- "-$group"; do
        [ $((tries -= 1)) = 0 ] && kill -s KILL -- "-$group" && break
        sleep 0.05
    done
    rm -rf "$1"
"#;

pub(super) struct Janitor(Child);

impl Janitor {
    /// Starts the `launcher` in a process group of its own, with a janitor for that group and for the `folder`.
    pub(super) fn start(launcher: &mut Command, folder: &Path) -> io::Result<(Self, Child)> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "janitor"]).arg(folder);
        shell.stdin(Stdio::piped());
        shell.stdout(Stdio::null()).stderr(Stdio::null());
        // Ctrl-C goes to the test's group, and must not end the janitor.
        let mut janitor = Self(in_own_group(&mut shell).spawn()?);
        let job = in_own_group(launcher).spawn()?;
        if let Some(pipe) = &mut janitor.0.stdin {
            writeln!(pipe, "{}", job.id())?;
        }
        Ok((janitor, job))
    }

    /// Closes the pipe, so that the janitor ends whatever is left of the job. The caller must then wait for the launcher.
    pub(super) fn end_the_job(&mut self) {
        self.0.stdin = None;
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        _ = self.0.wait();
    }
}

fn in_own_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}

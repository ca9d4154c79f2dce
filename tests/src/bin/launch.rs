//! `launch [--leaking] [--tcp] RANKS PROGRAM [ARGUMENT...]`: `mpirun` for the scripts, with the
//! launcher that matches this build, the flags for root and for few cores, and a limit of an hour.

use mpi_derive_tests::Job;
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1).peekable();
    let leaking = arguments.next_if_eq("--leaking").is_some();
    let tcp = arguments.next_if_eq("--tcp").is_some();
    let ranks = arguments
        .next()
        .and_then(|ranks| ranks.to_str()?.parse().ok());
    let program: Vec<_> = arguments.collect();
    let (Some(ranks @ 1..), false) = (ranks, program.is_empty()) else {
        eprintln!("usage: launch [--leaking] [--tcp] RANKS PROGRAM [ARGUMENT...]");
        return ExitCode::from(2);
    };
    let job = Job::new(ranks).within(3600);
    let job = if leaking { job.leaking() } else { job };
    let outcome = if tcp { job.over_tcp() } else { job }.run(&program);
    print!("{}", outcome.stdout);
    eprint!("{}", outcome.stderr);
    if outcome.success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

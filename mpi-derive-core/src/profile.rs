//! The table that `run` prints under `MPI_DERIVE_PROFILE`.

#![forbid(unsafe_code)]

use crate::runtime::comm::Comm;
use crate::runtime::profile::take;
use crate::sys::abort::say;

/// The name of the call that `run` makes before the job. The table leaves it out.
pub(crate) const START: &str = "the start of `run`";

/// One rank's use of one site.
struct Share {
    rank: usize,
    calls: u64,
    bytes: u64,
    seconds: f64,
    group: u64,
}

/// Collective over the world's ranks, whether or not they have the variable set.
pub(crate) fn print(comm: &Comm) {
    let (mut own, mut rows) = (take(), Vec::new());
    own.retain(|site, _| !site.starts_with(START));
    while let Some(rank) = comm.lowest(!own.is_empty()) {
        let site = comm.broadcast_text(rank, own.keys().next().map_or("", String::as_str));
        let usage = own.remove(&site).unwrap_or_default();
        let all = comm.all_gather([
            usage.calls,
            usage.bytes,
            usage.time.as_nanos() as u64,
            usage.group as u64,
        ]);
        let shares = all
            .into_iter()
            .enumerate()
            .map(|(rank, [calls, bytes, nanos, group])| Share {
                rank,
                calls,
                bytes,
                seconds: nanos as f64 * 1e-9,
                group,
            });
        rows.extend(row(
            &site,
            &Vec::from_iter(shares.filter(|share| share.calls > 0)),
        ));
    }
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    if comm.rank == 0 && !rows.is_empty() {
        let lines: String = rows.into_iter().map(|(_, line)| line).collect();
        let ranks = comm.size;
        say(format_args!(
            "profile of {ranks} ranks\n     calls         bytes    least s     mean s     most s  came last    site{lines}"
        ));
    }
}

/// The most seconds that any rank spent at `site`, and that site's row of the table.
fn row(site: &str, shares: &[Share]) -> Option<(f64, String)> {
    let by_time = |a: &&Share, b: &&Share| a.seconds.total_cmp(&b.seconds);
    let (least, most) = (
        shares.iter().min_by(by_time)?.seconds,
        shares.iter().max_by(by_time)?,
    );
    // The rank that comes last waits least. Ranks of other communicators say nothing about that.
    let last = shares
        .iter()
        .filter(|share| share.group == most.group)
        .min_by(by_time)?
        .rank;
    let mean = shares.iter().map(|share| share.seconds).sum::<f64>() / shares.len() as f64;
    let (calls, bytes) = (
        shares.iter().map(|share| share.calls).max()?,
        shares.iter().map(|share| share.bytes).max()?,
    );
    Some((
        most.seconds,
        format!(
            "\n{calls:>10} {bytes:>13} {least:>10.6} {mean:>10.6} {:>10.6}  rank {last:<7} {site}",
            most.seconds
        ),
    ))
}

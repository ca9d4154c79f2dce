//! Turns the samples of all launches into Markdown tables.

use std::error::Error;
use std::fs;
use std::path::Path;

const IN_OWN_LAUNCHES: &str = "mpi4py";

/// One contender's samples of one case, in the order of the rounds.
pub struct Series {
    pub library: String,
    pub group: String,
    pub case: String,
    pub len: usize,
    pub contender: String,
    seconds: Vec<f64>,
}

fn quantile(mut numbers: Vec<f64>, share: f64) -> f64 {
    let place = ((numbers.len() - 1) as f64 * share).round() as usize;
    *numbers.select_nth_unstable_by(place, f64::total_cmp).1
}

impl Series {
    fn quantile(&self, share: f64) -> f64 {
        quantile(self.seconds.clone(), share)
    }

    fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    fn is_case_of(&self, other: &Self, contender: &str) -> bool {
        (&self.library, &self.group, &self.case, self.len)
            == (&other.library, &other.group, &other.case, other.len)
            && self.contender == contender
    }

    /// How many times as long `contender` takes on this case. A machine's speed can change between
    /// rounds, so each sample is compared with ours of the same round.
    pub fn ratio(&self, all: &[Self], contender: &str) -> Option<f64> {
        let peer = all.iter().find(|peer| peer.is_case_of(self, contender))?;
        if contender == IN_OWN_LAUNCHES {
            return Some(peer.median() / self.median());
        }
        let rounds = peer.seconds.iter().zip(&self.seconds);
        Some(quantile(
            rounds.map(|(peer, ours)| peer / ours).collect(),
            0.5,
        ))
    }
}

/// Reads each `LIBRARY.samples`, keeping the order in which the cases ran.
fn read(directory: &Path) -> Result<Vec<Series>, Box<dyn Error>> {
    let mut paths = fs::read_dir(directory)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension() == Some("samples".as_ref()));
    paths.sort_by(|a, b| b.file_stem().cmp(&a.file_stem()));
    let mut all: Vec<Series> = Vec::new();
    for path in paths {
        let library = path.file_stem().unwrap_or_default().to_string_lossy();
        for line in fs::read_to_string(&path)?.lines() {
            let [group, case, len, contender, seconds] = line.split(';').collect::<Vec<_>>()[..]
            else {
                return Err(format!("{}: not a sample: {line}", path.display()).into());
            };
            let [library, group, case, contender] =
                [&library, group, case, contender].map(str::to_owned);
            let new = Series {
                library,
                group,
                case,
                len: len.parse()?,
                contender,
                seconds: vec![seconds.parse()?],
            };
            match all
                .iter_mut()
                .find(|known| known.is_case_of(&new, &new.contender))
            {
                Some(known) => known.seconds.extend(new.seconds),
                None => all.push(new),
            }
        }
    }
    Ok(all)
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<&'a str> {
    let mut seen: Vec<&str> = Vec::new();
    for name in names {
        if !seen.contains(&name.as_str()) {
            seen.push(name);
        }
    }
    seen
}

fn three_digits(number: f64) -> String {
    format!(
        "{number:.*}",
        (2.0 - number.log10().floor()).clamp(0.0, 3.0) as usize
    )
}

pub fn length(len: usize) -> String {
    if len < 1000 {
        len.to_string()
    } else {
        format!("{len:e}")
    }
}

pub fn print(directory: &Path) -> Result<(), Box<dyn Error>> {
    let all = read(directory)?;
    for group in distinct(all.iter().map(|series| &series.group)) {
        let rows = || all.iter().filter(|series| series.group == group);
        let peers = &distinct(rows().map(|series| &series.contender))[1..];
        println!(
            "### {group}\n\n| MPI | case | length | ours, µs | spread | {} |",
            peers.join(" | ")
        );
        println!("|---|---|{}", "--:|".repeat(3 + peers.len()));
        for ours in rows().filter(|series| series.contender == "ours") {
            let spread = 50.0 * (ours.quantile(0.75) - ours.quantile(0.25)) / ours.median();
            print!(
                "| {} | {} | {} | {} | ±{spread:.0}% |",
                ours.library,
                ours.case,
                length(ours.len),
                three_digits(ours.median() * 1e6)
            );
            for peer in peers {
                let ratio = ours.ratio(&all, peer).map(three_digits);
                print!(" {} |", ratio.unwrap_or_default());
            }
            println!();
        }
        println!();
    }
    print_against_built_in(&all);
    print_against_grids(&all);
    print_growth(&all);
    crate::plot::draw(&all, &directory.join("speed.svg"))
}

/// Our time over that of the built-in sum, for the types without skipped fields.
fn print_against_built_in(all: &[Series]) {
    println!(
        "### time over the built-in's\n\n| MPI | run | geometric mean | worst |\n|---|---|--:|--:|"
    );
    for library in distinct(all.iter().map(|series| &series.library)) {
        for run in ["", " without shared memory", " over TCP"] {
            let group = format!("all_reduce_in_place{run}");
            let is_counted = |ours: &&Series| {
                (&*ours.library, &ours.group, &*ours.contender) == (library, &group, "ours")
                    && ours.case != "partial"
            };
            let ratios = all
                .iter()
                .filter(is_counted)
                .filter_map(|ours| ours.ratio(all, "built-in"));
            print_mean(&format!("| {library} |{run} |"), ratios);
        }
    }
    println!();
}

/// Our time over each peer's, for the updates of a grid.
fn print_against_grids(all: &[Series]) {
    println!(
        "### a grid's time over the peer's\n\n| MPI | work | peer | geometric mean | worst |\n|---|---|---|--:|--:|"
    );
    for library in distinct(all.iter().map(|series| &series.library)) {
        for group in crate::grids::UPDATES {
            for peer in ["C", "bare", "subarrays", "DMDA"] {
                let rows = all.iter().filter(|ours| {
                    (&*ours.library, &*ours.group, &*ours.contender) == (library, group, "ours")
                });
                let ratios = rows.filter_map(|ours| ours.ratio(all, peer));
                print_mean(&format!("| {library} | {group} | {peer} |"), ratios);
            }
        }
    }
    println!();
}

/// Unless there are no `ratios` of a peer's time to ours, ends the row that has this `start` with the geometric mean
/// and the worst of our time over the peer's.
fn print_mean(start: &str, ratios: impl Iterator<Item = f64>) {
    let shares: Vec<f64> = ratios.map(f64::recip).collect();
    if let Some(worst) = shares.iter().copied().reduce(f64::max) {
        let mean = (shares.iter().map(|share| share.ln()).sum::<f64>() / shares.len() as f64).exp();
        println!("{start} {mean:.2} | {worst:.2} |");
    }
}

/// How many times as long ten times the keys take.
fn print_growth(all: &[Series]) {
    println!(
        "### from 1e6 to 1e7 keys\n\n| MPI | case | contender | times as long |\n|---|---|---|--:|"
    );
    let rows = |len: usize| {
        all.iter()
            .filter(move |series| series.group == "growth" && series.len == len)
    };
    for (small, large) in rows(1_000_000).zip(rows(10_000_000)) {
        let growth = large.median() / small.median();
        println!(
            "| {} | {} | {} | {growth:.1} |",
            small.library, small.case, small.contender
        );
    }
    println!();
}

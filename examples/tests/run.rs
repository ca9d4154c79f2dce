//! Runs every example on real ranks. Most check their own answer; these tests check what it prints.

use mpi_derive_tests::{Job, Outcome, RANK_COUNTS, folder, numpy};
use std::io::Cursor;
use std::path::{Path, PathBuf};

/// What the example prints on 1, 2, 3, 4 and 7 ranks.
macro_rules! outputs {
    ($name:literal $(, $argument:expr)*) => {
        RANK_COUNTS.map(|ranks| Job::new(ranks).run(&[Path::new(env!(concat!("CARGO_BIN_EXE_", $name))) $(, $argument)*]).unwrap())
    };
}

fn file(name: &str, contents: &[u8]) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, contents).unwrap();
    path
}

#[track_caller]
fn same_everywhere(outputs: [String; 5]) -> String {
    assert!(
        outputs.iter().all(|output| *output == outputs[0]),
        "{outputs:#?}"
    );
    outputs[0].clone()
}

fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace()
        .filter_map(|word| word.parse().ok())
        .collect()
}

#[test]
fn diagnostics() {
    for (ranks, output) in RANK_COUNTS.into_iter().zip(outputs!("diagnostics")) {
        let speeds = (1..=ranks).map(|rank| rank as f64);
        let energy: f64 = speeds.map(|speed| 0.5 * speed * speed).sum();
        let dt = 1.0 / ranks as f64;
        assert_eq!(
            output,
            format!("Step {{ energy: {energy:?}, dt: {dt:?} }}\n")
        );
    }
}

#[test]
fn sum_to_root() {
    assert_eq!(outputs!("sum_to_root")[3], "Sample { x: 4.0, n: 8 }\n");
}

#[test]
fn partial_in_place() {
    assert!(
        same_everywhere(outputs!("partial_in_place"))
            .starts_with("Atom: extent 1780, payload 20\n")
    );
}

#[test]
fn matrix_product() {
    assert_eq!(outputs!("matrix_product")[2], "[[10, 3], [7, 2]]\n");
}

#[test]
fn halo_exchange() {
    // The chance that a lazy random walk is back at its start, from the eigenvalues of one step.
    let cosine = |mode: i32| (std::f64::consts::TAU * f64::from(mode) / 24.0).cos();
    let back = |mode: i32| (0.5 + 0.25 * (cosine(mode / 24) + cosine(mode))).powi(50);
    let expected = 1000.0 * (0..576).map(back).sum::<f64>() / 576.0;
    let output = same_everywhere(outputs!("halo_exchange"));
    assert!((numbers(&output)[1] - expected).abs() < 1e-9, "{output}");
}

#[test]
fn char_frequencies() {
    assert!(same_everywhere(outputs!("char_frequencies")).starts_with("'n' 4\n'a' 3\n'\\n' 2\n"));
    let mixed = file("mixed.txt", "é語é\r\n\n🦀é".as_bytes());
    assert_eq!(
        same_everywhere(outputs!("char_frequencies", &mixed)),
        "'é' 3\n'\\n' 2\n'\\r' 1\n'語' 1\n'🦀' 1\n"
    );
    assert_eq!(
        same_everywhere(outputs!("char_frequencies", &file("empty.txt", b""))),
        ""
    );
}

#[test]
fn a_bad_file_is_named_once() {
    let (latin1, typo) = (
        file("latin1.txt", b"ok\ncaf\xe9"),
        file("typo.toml", b"stpes = 1"),
    );
    for (example, path, cause) in [
        (
            env!("CARGO_BIN_EXE_char_frequencies"),
            &*latin1,
            "latin1.txt: stream did not contain valid UTF-8",
        ),
        (
            env!("CARGO_BIN_EXE_char_frequencies"),
            Path::new("missing.txt"),
            "missing.txt: No such file",
        ),
        (
            env!("CARGO_BIN_EXE_pagerank"),
            &latin1,
            "latin1.txt: stream did not contain valid UTF-8",
        ),
        (
            env!("CARGO_BIN_EXE_pagerank"),
            &file("weights.csv", b"from,to,weight\n1,2,0.5"),
            "weights.csv: line 2, \"1,2,0.5\", is not two ids",
        ),
        (
            env!("CARGO_BIN_EXE_molecular_dynamics"),
            &typo,
            "unknown field `stpes`",
        ),
    ] {
        let outcome = Job::new(3).run(&[Path::new(example), path]);
        assert!(!outcome.success);
        assert_eq!(
            outcome.stderr.matches(cause).count(),
            1,
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn concat_lists() {
    assert_eq!(outputs!("concat_lists")[1], "[3, 2, 5, 1]\n");
}

#[test]
fn molecular_dynamics() {
    let output = same_everywhere(outputs!("molecular_dynamics"));
    let [atoms, _, first, last, ..] = numbers(&output)[..] else {
        panic!("{output}")
    };
    assert!(
        atoms == 216.0 && (last / first - 1.0).abs() < 1e-3,
        "{output}"
    );
}

#[test]
fn pagerank() {
    // The scores solve a + b = 1 and a = (0.15 + 0.85 b) / 2.
    let output = same_everywhere(outputs!(
        "pagerank",
        &file("edges.txt", b"# A path\r\nsource,target\r\n9 7\r\n")
    ));
    assert_eq!(
        output,
        format!("9 {:.6e}\n7 {:.6e}\n", 0.5 / 1.425, 0.925 / 1.425)
    );
    let output = same_everywhere(outputs!("pagerank"));
    let ids = numbers(&output).into_iter().step_by(2);
    assert!(ids.eq([30.0, 10.0, 20.0, 40.0, 50.0]), "{output}");
}

#[test]
fn n_body() {
    let outputs = outputs!("n_body");
    let [before, after, ..] = numbers(&outputs[3])[..] else {
        panic!("{}", outputs[3])
    };
    assert!(before > 1.5 && after < 1.15, "{}", outputs[3]);
    let result = same_everywhere(outputs.map(|output| output.lines().last().unwrap().to_owned()));
    assert!(
        numbers(&result)[0] == 3000.0 && numbers(&result)[1] > 0.0,
        "{result}"
    );
}

#[test]
fn waves() {
    let path = file("waves.png", b"");
    let run = |ranks, width: &str| {
        Job::new(ranks).run(&[
            Path::new(env!("CARGO_BIN_EXE_waves")),
            &path,
            Path::new(width),
        ])
    };
    let results =
        RANK_COUNTS.map(|ranks| (run(ranks, "60").unwrap(), std::fs::read(&path).unwrap()));
    assert!(results.iter().all(|result| *result == results[0]));
    let (output, picture) = &results[0];
    assert!(
        output.starts_with("step 6 of 60: ") && output.lines().count() == 11,
        "{output}"
    );

    let mut reader = png::Decoder::new(Cursor::new(picture)).read_info().unwrap();
    let mut pixels = vec![0; 3 * 60 * 40];
    assert_eq!(reader.next_frame(&mut pixels).unwrap().width, 60);
    let rows = || pixels.as_chunks::<3>().0.chunks(60);
    // The barrier has two slits of two cells, and waves have passed through them.
    assert_eq!(rows().filter(|row| row[20] == [0; 3]).count(), 36);
    assert!(rows().any(|row| row[35][1] < 200));

    let outcome = run(3, "wide");
    assert!(!outcome.success && outcome.stderr.matches("the width is \"wide\"").count() == 1);
}

/// Runs a `program` in the folder `here`.
fn run_in(here: &Path, ranks: usize, program: &str, arguments: &str) -> Outcome {
    let script = format!(r#"cd "$0" && exec "$1" {arguments}"#);
    Job::new(ranks).run(&["sh", "-c", &script, here.to_str().unwrap(), program])
}

#[test]
fn waves_continues_on_other_ranks_to_the_same_bits() {
    let here = folder("waves");
    let waves =
        |ranks, arguments: &str| run_in(&here, ranks, env!("CARGO_BIN_EXE_waves"), arguments);
    waves(1, "whole.png 60 whole").unwrap();
    waves(4, "parts.png 60 parts 17").unwrap();

    waves(7, "parts.png 60 parts 40").unwrap();
    // A crash within a checkpoint may leave anything in the set that `latest.npy` does not name.
    numpy(
        &here,
        "other = 1 - np.load('parts/latest.npy')['set'][0]; open(f'parts/{other}/tank.npy', 'w').write('half a set')",
    );
    let output = waves(3, "parts.png 60 parts").unwrap();
    assert!(output.starts_with("step 42 of 60: "), "{output}");

    let script = "
latest = {run: np.load(f'{run}/latest.npy')[0] for run in ['whole', 'parts']}
whole, parts = (np.load(f'{run}/{set}/tank.npy') for run, (set, _) in latest.items())
assert [step for _, step in latest.values()] == [60, 60]
assert whole.shape == (40, 60) and whole['velocity'].any() and whole.tobytes() == parts.tobytes()
assert open('whole.png', 'rb').read() == open('parts.png', 'rb').read()
";
    numpy(&here, script);
    let outcome = waves(2, "wider.png 90 parts");
    assert!(
        !outcome.success
            && outcome
                .stderr
                .contains("but the grid has the cells [60, 90]")
    );
}

#[test]
fn molecular_dynamics_continues_on_other_ranks() {
    let here = folder("molecular_dynamics");
    let config = include_str!("../argon.toml");
    for (name, from, to) in [
        ("all", "", ""),
        ("some", "steps = 60", "steps = 25"),
        ("wider", "1.12", "1.2"),
    ] {
        std::fs::write(here.join(name), config.replace(from, to)).unwrap();
    }
    let run = |ranks, arguments: &str| {
        run_in(
            &here,
            ranks,
            env!("CARGO_BIN_EXE_molecular_dynamics"),
            arguments,
        )
    };
    let whole = run(2, "all whole").unwrap();
    assert_ne!(run(4, "some parts").unwrap(), whole);
    assert_eq!(run(3, "all parts").unwrap(), whole);
    assert_eq!(
        run(1, "some parts").unwrap(),
        "the checkpoint has 60 steps already\n"
    );
    assert!(
        run(1, "wider parts")
            .stderr
            .contains("the checkpoint's box has the side")
    );

    // The forces are summed in another order, so only the last digits differ.
    let script = "
whole, parts = (np.sort(np.load(f'{run}/{np.load(run + \"/latest.npy\")[0][0]}/atoms.npy'), order='id') for run in ['whole', 'parts'])
assert parts['id'].tolist() == list(range(216)) and np.allclose(whole['vel'], parts['vel'], rtol=0, atol=1e-9)
";
    numpy(&here, script);
}

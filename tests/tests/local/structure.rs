//! The structure that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Each imports only from those before it.
const LAYERS: [&str; 22] = [
    "layout",
    "reduce",
    "reducers",
    "sys",
    "interop",
    "packed",
    "format",
    "runtime",
    "check",
    "reductions",
    "items",
    "halo",
    "grid",
    "npy",
    "ids",
    "values",
    "sort",
    "collectives",
    "profile",
    "deadlock",
    "run",
    "testing",
];

/// Each file's module path, and its code without comments or tests.
fn modules(directory: &Path, prefix: &str, all: &mut BTreeMap<String, String>) {
    for path in fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let name = format!("{prefix}{}", path.file_stem().unwrap().display());
        if path.is_dir() {
            modules(&path, &format!("{name}::"), all);
        } else if !["lib", "manual", "private"].contains(&&*name) {
            let text = fs::read_to_string(path).unwrap();
            let lines = text.split("#[cfg(test)]").next().unwrap().lines();
            all.insert(
                name,
                lines
                    .filter(|line| !line.trim().starts_with("//"))
                    .collect(),
            );
        }
    }
}

/// The top folder of the repository.
fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn source(package: &str) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    modules(&root().join(package).join("src"), "", &mut all);
    all
}

/// The modules that `name` refers to, by a path from `crate` or `super`.
fn imports<'a>(all: &'a BTreeMap<String, String>, name: &str) -> Vec<&'a String> {
    let mut code = all[name].clone();
    let folders = name
        .rmatch_indices("::")
        .map(|(at, _)| &name[..at + 2])
        .chain([""]);
    for (steps, folder) in Vec::from_iter(folders.enumerate()).into_iter().rev() {
        code = code.replace(&"super::".repeat(steps + 1), &format!("crate::{folder}"));
    }
    let is_named = |other: &&String| {
        let (folder, file) = other.split_at(other.rfind(':').map_or(0, |at| at + 1));
        code.split(&format!("crate::{folder}")).skip(1).any(|rest| {
            let list = rest
                .strip_prefix('{')
                .map_or(rest, |list| list.split('}').next().unwrap());
            let mut words = list.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.next() == Some(file) || (rest.starts_with('{') && words.any(|word| word == file))
        })
    };
    all.keys()
        .filter(|other| *other != name)
        .filter(is_named)
        .collect()
}

#[test]
fn no_files_form_a_circle() {
    for all in ["mpi-derive", "mpi-derive-core"].map(source) {
        let mut left: BTreeMap<_, _> = all.keys().map(|name| (name, imports(&all, name))).collect();
        assert!(left.values().flatten().count() > all.len());
        while !left.is_empty() {
            let names: BTreeSet<_> = left.keys().copied().collect();
            left.retain(|_, imported| imported.iter().any(|other| names.contains(other)));
            assert!(left.len() < names.len(), "a circle among {names:?}");
        }
    }
}

#[test]
fn folders_import_from_above() {
    let all = source("mpi-derive-core");
    let layer = |name: &str| {
        let is_in = |layer: &&str| format!("{name}::").starts_with(&format!("{layer}::"));
        LAYERS
            .iter()
            .position(is_in)
            .unwrap_or_else(|| panic!("{name} is in no layer"))
    };
    for name in all.keys() {
        for other in imports(&all, name) {
            assert!(layer(other) <= layer(name), "{name} imports {other}");
        }
    }
}

#[test]
fn only_sys_and_runtime_call_mpi_and_some_folders_forbid_unsafe() {
    let all = source("mpi-derive-core");
    for (name, code) in &all {
        let code = code.replace("std::ffi", "").replace("unix::ffi", "");
        let mut words = code.split(|c: char| !c.is_alphanumeric());
        assert!(
            name.starts_with("sys::")
                || name.starts_with("runtime::")
                || !words.any(|word| word == "ffi"),
            "{name}"
        );
        assert!(
            !name.starts_with("format::") || !code.contains("mpi::"),
            "{name}"
        );
    }
    for folder in [
        "format::mod",
        "ids::mod",
        "values::mod",
        "sort::mod",
        "deadlock::mod",
        "collectives",
        "profile",
        "run",
        "testing::mod",
    ] {
        assert!(all[folder].contains("#![forbid(unsafe_code)]"), "{folder}");
    }
}

/// A page of the repository.
fn page(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

#[test]
fn the_proofs_cite_exactly_the_stated_invariants() {
    let numbers = |text: &str| -> BTreeSet<u32> {
        let words = text.split(|c: char| !c.is_alphanumeric());
        (words.filter_map(|word| word.strip_prefix('I')?.parse().ok())).collect()
    };
    let invariants = page("mpi-derive-core/manual/invariants.md");
    let headings = invariants.lines().filter(|line| line.starts_with("**I"));
    let stated = headings.flat_map(|line| numbers(line.split('.').next().unwrap()));
    let files = source("mpi-derive-core").into_keys();
    let texts = files.map(|name| {
        page(&format!(
            "mpi-derive-core/src/{}.rs",
            name.replace("::", "/")
        ))
    });
    let texts = Vec::from_iter(texts);
    let comments = texts
        .iter()
        .flat_map(|text| text.lines())
        .filter(|line| line.trim().starts_with("//"));
    let cited = BTreeSet::from_iter(comments.flat_map(numbers));
    assert!(cited.len() > 10);
    assert_eq!(cited, stated.collect());
}

/// The test of imports can't see a call through a function pointer.
#[test]
fn the_architecture_draws_every_hook() {
    let (all, architecture) = (source("mpi-derive-core"), page("docs/architecture.md"));
    let statics = all.values().flat_map(|code| code.split("static ").skip(1));
    let hooks = statics.filter_map(|rest| {
        let (name, ty) = rest.split_once(" = ")?.0.split_once(": ")?;
        let is_name = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        (is_name && ty.contains("fn(")).then_some(name)
    });
    let hooks = BTreeSet::from_iter(hooks);
    assert!(hooks.contains("WATCH"));
    for hook in hooks {
        assert!(architecture.contains(&format!("`{hook}`")), "{hook}");
    }
}

#[test]
fn the_feature_collectives_only_decides_on_whole_modules() {
    for (name, code) in source("mpi-derive-core") {
        assert!(!code.contains("feature = \"collectives\""), "{name}");
    }
}

#[test]
fn the_docs_name_files_that_exist() {
    for name in [
        "docs/architecture.md",
        "docs/links.md",
        "mpi-derive-core/manual/invariants.md",
    ] {
        let text = page(name);
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_/.".contains(c));
        let paths =
            Vec::from_iter(words.filter(|word| word.ends_with(".rs") && word.contains('/')));
        assert!(paths.len() > 2);
        for path in paths {
            let folders = ["", "mpi-derive-core/src", "tests/tests"];
            assert!(
                folders
                    .iter()
                    .any(|folder| root().join(folder).join(path).exists()),
                "{name}: {path}"
            );
        }
    }
}

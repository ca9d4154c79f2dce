//! Writes the types of `tests/like_json.rs`, with random combinations of serde's attributes.
//!
//! Each type has a twin for JSON, which only differs in that its renames hold for reading too.

use fastrand::Rng;
use std::path::Path;
use std::{env, fs};

const SEED: u64 = 20_261_227;
const TYPES: usize = 100;
/// Stands for the start of a rename, which is `(serialize = "…")` in the type and `= "…"` in its twin.
const RENAME: [&str; 2] = ["«", "»"];

/// Types, each with its default, another value, and a test for `skip_serializing_if`.
const FIELDS: [(&str, [&str; 2], &str); 5] = [
    ("u32", ["0", "99"], "is_default"),
    ("u32", ["0", "7"], "is_default"),
    (
        "String",
        ["String::new()", "String::from(\"text\")"],
        "String::is_empty",
    ),
    ("Option<u64>", ["None", "Some(5)"], "Option::is_none"),
    ("Vec<i8>", ["vec![]", "vec![2, -1]"], "Vec::is_empty"),
];

/// The declarations of some fields, and a few values of them. Where serde buffers a struct, a format
/// never learns what it reads, so there are no renames for writing only.
fn fields(rng: &mut Rng, is_buffered: bool, may_flatten: bool) -> (String, [String; 3]) {
    let (mut declared, mut values) = (String::new(), [const { String::new() }; 3]);
    for index in 0..rng.usize(1..6) {
        let (ty, samples, is_empty) = FIELDS[rng.usize(..FIELDS.len())];
        let [start, end] = RENAME;
        let attribute = match rng.usize(..if is_buffered { 9 } else { 13 }) {
            0 => "skip".to_owned(),
            1 | 2 => "skip_deserializing".to_owned(),
            3 => "skip_serializing, default".to_owned(),
            4 => format!("default, skip_serializing_if = \"{is_empty}\""),
            5 => format!("alias = \"a{index}\", default, skip_serializing_if = \"{is_empty}\""),
            6 => format!("alias = \"z{index}\""),
            7 => format!("rename = \"both{index}\""),
            9 | 10 => format!("rename{start}\"W{index}\"{end}"),
            11 => format!("default, rename{start}\"W{index}\"{end}"),
            12 => format!(
                "default, skip_serializing_if = \"{is_empty}\", rename{start}\"W{index}\"{end}"
            ),
            _ => String::new(),
        };
        declared += &format!("#[serde({attribute})] field_{index}: {ty}, ");
        for (value, sample) in values.iter_mut().zip([rng.usize(..2), 1, rng.usize(..2)]) {
            *value += &format!("field_{index}: {}, ", samples[sample]);
        }
    }
    if may_flatten {
        declared += "#[serde(flatten)] rest: Rest, ";
        values
            .iter_mut()
            .for_each(|value| *value += "rest: Rest { extra: 3 }, ");
    }
    (declared, values)
}

/// The declaration of a type `T`, and its values.
fn declaration(rng: &mut Rng) -> (String, Vec<String>) {
    let [start, end] = RENAME;
    if rng.bool() {
        let by_case = format!("rename_all{start}\"camelCase\"{end}");
        let choices = [
            "",
            "",
            "tag = \"type\"",
            "rename_all = \"kebab-case\"",
            &by_case,
            "default",
        ];
        let (container, is_flat) = (choices[rng.usize(..choices.len())], rng.usize(..5) == 0);
        let container = if is_flat && container == by_case {
            ""
        } else {
            container
        };
        let (declared, values) = fields(rng, is_flat, is_flat);
        let values = values.iter().map(|value| format!("T {{ {value} }}"));
        return (
            format!("#[derive(Default)] #[serde({container})] pub struct T {{ {declared} }}"),
            values.collect(),
        );
    }
    let container = [
        "",
        "",
        "tag = \"type\"",
        "tag = \"t\", content = \"c\"",
        "untagged",
    ][rng.usize(..5)];
    let (mut declared, mut values) = (String::new(), Vec::new());
    for index in 0..rng.usize(1..4) {
        let attribute = match rng.usize(..6) {
            0 => format!("alias = \"A{index}\""),
            1 => format!("rename = \"R{index}\""),
            2 => "rename_all = \"UPPERCASE\"".to_owned(),
            3 if container.is_empty() => format!("rename{start}\"W{index}\"{end}"),
            _ => String::new(),
        };
        let (inner, samples) = fields(rng, !container.is_empty(), false);
        declared += &format!("#[serde({attribute})] V{index} {{ {inner} }}, ");
        values.extend(
            samples
                .iter()
                .map(|value| format!("T::V{index} {{ {value} }}")),
        );
    }
    if container != "untagged" && rng.bool() {
        declared += "#[serde(skip_deserializing)] Old, #[serde(other)] Other";
        values.extend(
            ["T::Old", "T::Other"]
                .map(String::from)
                .into_iter()
                .skip(usize::from(declared.contains(&format!("rename{start}")))),
        );
    }
    (
        format!("#[serde({container})] pub enum T {{ {declared} }}"),
        values,
    )
}

pub fn write() {
    let (mut rng, mut source, mut calls) = (Rng::with_seed(SEED), String::new(), String::new());
    for number in 0..TYPES {
        let (declared, values) = declaration(&mut rng);
        let derives = "#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]";
        for (module, [start, end]) in [("ours", ["(serialize = ", ")"]), ("json", [" = ", ""])] {
            let declared = declared.replace(RENAME[0], start).replace(RENAME[1], end);
            source += &format!(
                "#[allow(unused)] mod {module}{number} {{ use super::*; {derives} {declared} \
                 pub fn values() -> Vec<T> {{ vec![{}] }} }}\n",
                values.join(", ")
            );
        }
        calls +=
            &format!("arrives_like_json(world, ours{number}::values(), json{number}::values()),\n");
    }
    source +=
        &format!("fn all_types(world: &SimpleCommunicator) -> [usize; {TYPES}] {{ [{calls}] }}");
    let path = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("serde_types.rs");
    fs::write(path, source).expect("the folder is ours");
}

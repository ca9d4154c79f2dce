//! Writes the types of `tests/format/like_json.rs`, with random combinations of serde's attributes.

use fastrand::Rng;
use std::path::Path;
use std::{env, fs};

const SEED: u64 = 20_261_227;
const TYPES: usize = 150;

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

/// The fields of a value, and what a format sees of their names.
#[derive(Default)]
struct Value {
    fields: String,
    has_ignored: bool,
    has_missing: bool,
}

/// The declarations of some fields, and a few values of them.
fn fields(rng: &mut Rng) -> (String, [Value; 3]) {
    let (mut declared, mut values) = (String::new(), <[Value; 3]>::default());
    for index in 0..rng.usize(1..6) {
        let (ty, samples, is_empty) = FIELDS[rng.usize(..FIELDS.len())];
        let sparse = format!("default, skip_serializing_if = \"{is_empty}\"");
        let renamed = format!("rename(serialize = \"W{index}\")");
        // With whether each sample is ignored, and whether the field is missing.
        let (attribute, is_ignored, is_missing) = match rng.usize(..16) {
            0 => ("skip".to_owned(), [false; 2], false),
            1 | 2 => ("skip_deserializing".to_owned(), [true; 2], false),
            3 => ("skip_serializing, default".to_owned(), [false; 2], true),
            4 => (sparse, [false; 2], false),
            5 => (format!("alias = \"a{index}\", {sparse}"), [false; 2], false),
            6 | 7 => (format!("alias = \"z{index}\""), [false; 2], false),
            8 => (format!("rename = \"both{index}\""), [false; 2], false),
            9 => (
                format!("{renamed}, alias = \"W{index}\""),
                [false; 2],
                false,
            ),
            10 => (renamed, [true; 2], true),
            11 => (format!("default, {renamed}"), [true; 2], true),
            12 => (format!("{sparse}, {renamed}"), [false, true], true),
            _ => (String::new(), [false; 2], false),
        };
        declared += &format!("#[serde({attribute})] field_{index}: {ty}, ");
        for (value, sample) in values.iter_mut().zip([rng.usize(..2), 1, rng.usize(..2)]) {
            value.fields += &format!("field_{index}: {}, ", samples[sample]);
            value.has_ignored |= is_ignored[sample];
            value.has_missing |= is_missing;
        }
    }
    (declared, values)
}

/// The declaration of a struct `T`, and its values, each with whether it must be refused. Where serde
/// matches the names itself, a format never learns which it reads.
fn structure(rng: &mut Rng) -> (String, Vec<String>) {
    let container = [
        "",
        "",
        "tag = \"type\"",
        "rename_all = \"kebab-case\"",
        "default",
    ][rng.usize(..5)];
    let ((declared, values), is_flat) = (fields(rng), rng.usize(..5) == 0);
    let (rest, rest_value) = match is_flat {
        true => ("#[serde(flatten)] rest: Rest", "rest: Rest { extra: 3 }"),
        false => ("", ""),
    };
    let values = values.iter().map(|value| {
        let is_lossy =
            !is_flat && value.has_missing && (value.has_ignored || container.starts_with("tag"));
        format!("(T {{ {} {rest_value} }}, {is_lossy})", value.fields)
    });
    (
        format!("#[derive(Default)] #[serde({container})] pub struct T {{ {declared} {rest} }}"),
        values.collect(),
    )
}

/// As [`structure`], for an enum.
fn enumeration(rng: &mut Rng) -> (String, Vec<String>) {
    let container = [
        "",
        "",
        "tag = \"type\"",
        "tag = \"t\", content = \"c\"",
        "untagged",
    ][rng.usize(..5)];
    let lists_variants = container.is_empty() || container.contains("content");
    let (mut declared, mut values) = (String::new(), Vec::new());
    for index in 0..rng.usize(1..4) {
        let attribute = match rng.usize(..7) {
            0 => format!("alias = \"A{index}\""),
            1 => format!("rename = \"R{index}\""),
            2 => "rename_all = \"UPPERCASE\"".to_owned(),
            3 => format!("rename(serialize = \"W{index}\")"),
            _ => String::new(),
        };
        let (inner, samples) = fields(rng);
        declared += &format!("#[serde({attribute})] V{index} {{ {inner} }}, ");
        values.extend(samples.iter().map(|value| {
            let is_lossy = (lists_variants && attribute.contains("serialize"))
                || (container.is_empty() && value.has_ignored && value.has_missing);
            format!("(T::V{index} {{ {} }}, {is_lossy})", value.fields)
        }));
    }
    if container != "untagged" && rng.bool() {
        declared += "#[serde(skip_deserializing)] Old, #[serde(other)] Other";
        values.extend([
            format!("(T::Old, {lists_variants})"),
            "(T::Other, false)".to_owned(),
        ]);
    }
    (
        format!("#[serde({container})] pub enum T {{ {declared} }}"),
        values,
    )
}

pub fn write() {
    let (mut rng, mut source, mut calls) = (Rng::with_seed(SEED), String::new(), String::new());
    for number in 0..TYPES {
        let (declared, values) = if rng.bool() {
            structure(&mut rng)
        } else {
            enumeration(&mut rng)
        };
        source += &format!(
            "#[allow(unused)] mod type{number} {{ use super::*; \
             #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)] {declared} \
             pub fn values() -> Vec<(T, bool)> {{ vec![{}] }} }}\n",
            values.join(", ")
        );
        calls += &format!("compare(type{number}::values(), counts);\n");
    }
    source += &format!("fn compare_all(counts: &mut Counts) {{ {calls} }}");
    let path = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("serde_types.rs");
    fs::write(path, source).expect("the folder is ours");
}

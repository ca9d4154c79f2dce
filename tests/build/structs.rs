//! Writes the random structs of `tests/random/`, each with a model of what it must do.

use fastrand::Rng;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

const SEED: u64 = 20_240_229;
const STRUCTS: usize = 250;

/// What is known of an earlier struct, to nest it.
#[derive(Clone, Copy)]
struct Known {
    /// A rough size, to keep nesting from exploding.
    weight: usize,
    /// A packed struct may not hold an aligned one.
    aligned: bool,
    /// It skips a field, at some depth.
    partial: bool,
}

/// A field's type and rule, with the rule as a closure on two values.
struct Field {
    ty: String,
    rule: &'static str,
    then: String,
    known: Known,
}

fn number(rng: &mut Rng) -> Field {
    let ty = ["bool", "u8", "i16", "i32", "u64", "i128", "f32", "f64"][rng.usize(..8)];
    let mut rules = vec![
        ("first", "a"),
        ("last", "b"),
        ("min", "if b < a { b } else { a }"),
        ("max", "if b > a { b } else { a }"),
    ];
    match ty {
        "bool" => rules.truncate(2),
        _ => rules.extend([("sum", "a + b"), ("prod", "a * b")]),
    }
    if !ty.starts_with('f') {
        rules.extend([("and", "a & b"), ("or", "a | b"), ("xor", "a ^ b")]);
    }
    let (rule, then) = rules[rng.usize(..rules.len())];
    let (a, b) = (
        if then == "b" { "_" } else { "a" },
        if then == "a" { "_" } else { "b" },
    );
    let then = format!("|{a}: {ty}, {b}: {ty}| {then}");
    Field {
        ty: ty.to_owned(),
        rule,
        then,
        known: Known {
            weight: 1,
            aligned: false,
            partial: false,
        },
    }
}

fn field(rng: &mut Rng, earlier: &[Known], packed: bool) -> Field {
    let nested = rng
        .choice(0..earlier.len())
        .filter(|index| earlier[*index].weight < 30 && !(packed && earlier[*index].aligned));
    let mut field = match (rng.u8(..10), nested) {
        (0..3, Some(index)) => Field {
            ty: format!("S{index}"),
            rule: "nested",
            then: "Model::then".to_owned(),
            known: earlier[index],
        },
        (3, _) => {
            let (a, b) = (number(rng), number(rng));
            Field {
                ty: format!("({}, {})", a.ty, b.ty),
                rule: "last",
                then: "|_, b| b".to_owned(),
                ..a
            }
        }
        _ => number(rng),
    };
    while rng.u8(..4) == 0 && field.known.weight < 30 {
        let len = rng.usize(..4);
        field.ty = format!("[{}; {len}]", field.ty);
        field.then = format!("|a, b| zip(a, b, {})", field.then);
        field.known.weight *= len.max(1);
    }
    field
}

fn write_struct(
    code: &mut String,
    records: &mut String,
    rng: &mut Rng,
    earlier: &[Known],
) -> Result<Known, std::fmt::Error> {
    let repr = [
        "Rust",
        "Rust",
        "C",
        "C",
        "C, packed",
        "Rust, packed(2)",
        "align(32)",
        "C, align(64)",
    ][rng.usize(..8)];
    let (name, is_tuple) = (format!("S{}", earlier.len()), rng.bool());
    let mut known = Known {
        weight: 1,
        aligned: repr.contains("align"),
        partial: false,
    };
    let [
        mut fields,
        mut payload,
        mut random,
        mut received,
        mut reduced,
        mut then,
        mut stored,
    ] = [const { String::new() }; 7];
    for index in 0..rng.usize(1..7) {
        let field = field(rng, earlier, repr.contains("packed"));
        let (member, label) = if is_tuple {
            (index.to_string(), String::new())
        } else {
            (format!("f{index}"), format!("f{index}: "))
        };
        let (attribute, is_sent, is_reduced) = match rng.u8(..10) {
            0 => ("mpi(skip)".to_owned(), false, false),
            1 => ("reduce(skip)".to_owned(), true, false),
            _ => (format!("reduce({})", field.rule), true, true),
        };
        known = Known {
            weight: known.weight + field.known.weight,
            aligned: known.aligned || field.known.aligned,
            partial: known.partial || field.known.partial || !is_sent,
        };
        if is_sent {
            write!(stored, "(\"f{index}\", {member}: {}), ", field.ty)?;
        }
        let update = |applies: bool, how: &str| match applies {
            true => format!("self.{member} = apply(self.{member}, _other.{member}, {how});"),
            false => String::new(),
        };
        write!(fields, "#[{attribute}] {label}{}, ", field.ty)?;
        write!(
            payload,
            "{}, ",
            if is_sent {
                format!("<{}>::PAYLOAD", field.ty)
            } else {
                "0".to_owned()
            }
        )?;
        write!(random, "{label}Model::random(rng), ")?;
        received += &update(is_sent, "Model::received");
        reduced += &update(is_reduced, "Model::reduced");
        then += &update(is_reduced, &field.then);
    }
    let (open, close, end) = if is_tuple {
        ("(", ")", ";")
    } else {
        ("{", "}", "")
    };
    let method = |name: &str, body: &str| {
        let receiver = if body.is_empty() { "self" } else { "mut self" };
        format!("fn {name}({receiver}, _other: Self) -> Self {{ {body} self }}")
    };
    writeln!(
        code,
        "#[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]\n#[repr({repr})]\n\
         struct {name} {open} {fields} {close}{end}\n\
         impl Model for {name} {{\n    const PAYLOAD: usize = total(&[{payload}]);\n    \
         fn random(rng: &mut Rng) -> Self {{ Self {open} {random} {close} }}\n    {}\n    {}\n    {}\n}}",
        method("received", &received),
        method("reduced", &reduced),
        method("then", &then),
    )?;
    let check = if known.partial {
        "check_field"
    } else {
        "check_list"
    };
    writeln!(records, "{name} by {check}: {stored};")?;
    Ok(known)
}

pub fn write() -> Result<(), Box<dyn std::error::Error>> {
    let (mut code, mut rng, mut known) = (String::new(), Rng::with_seed(SEED), Vec::new());
    let mut records = String::new();
    for _ in 0..STRUCTS {
        known.push(write_struct(&mut code, &mut records, &mut rng, &known)?);
    }
    let checks: String = (0..STRUCTS)
        .map(|index| format!("check::<S{index}>, "))
        .collect();
    writeln!(
        code,
        "const CHECKS: [fn(&SimpleCommunicator); {STRUCTS}] = [{checks}];"
    )?;
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(folder.join("random_structs.rs"), code)?;
    fs::write(
        folder.join("random_records.rs"),
        format!("records! {{\n{records}}}"),
    )?;
    Ok(())
}

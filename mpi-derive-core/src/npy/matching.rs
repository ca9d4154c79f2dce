//! Matching a type's record with a file's, field by field and by name.

use super::fault::{Fault, printable};
use super::record::{Axis, Field, Record, Scalar};
use super::steps::{Action, Pair, Step};
use crate::runtime::listing::list;
use npyz::{DType, Endianness, TypeChar};
use std::collections::BTreeMap;

/// The steps that convert between a value with this `record` and a `dtype` of a file's.
pub(super) fn steps(record: &Record, dtype: &DType) -> Result<Vec<Step>, Fault> {
    let mut steps = Vec::new();
    add(record, dtype, Pair::default(), "", &mut steps)?;
    Ok(steps)
}

/// Adds the steps of the field with this `path`, which starts at the offsets `at`.
fn add(
    record: &Record,
    dtype: &DType,
    at: Pair,
    path: &str,
    steps: &mut Vec<Step>,
) -> Result<(), Fault> {
    let other_type = || {
        let subject = match path {
            "" => "its items are".to_owned(),
            _ => format!("its field `{path}` is"),
        };
        let (found, wanted) = (describe(dtype), describe(&record.dtype()));
        Fault::mismatch(format_args!("{subject} {found}, but must be {wanted}"))
    };
    let path = path.to_owned();
    match (record, dtype) {
        (Record::Scalar(scalar), _) => {
            if is_swapped(*scalar, dtype).ok_or_else(other_type)? {
                let unit = scalar.unit();
                for start in (0..scalar.size).step_by(unit) {
                    push(steps, at + Pair::both(start), Action::Reverse(unit));
                }
            } else {
                push(steps, at, Action::Copy(scalar.size));
            }
        }
        (
            Record::Restricted {
                record,
                size,
                valid,
            },
            _,
        ) => {
            add(record, dtype, at, &path, steps)?;
            let (size, valid) = (*size, *valid);
            push(steps, at, Action::Check { size, valid, path });
        }
        (Record::Variant(discriminants), _) => {
            let is_swapped = is_swapped(discriminants.integer, dtype).ok_or_else(other_type)?;
            let action = Action::Variant {
                discriminants: discriminants.clone(),
                is_big_endian: is_swapped != cfg!(target_endian = "big"),
                path,
            };
            push(steps, at, action);
        }
        (Record::Array(axis, element), DType::Array(_, inner)) => {
            let (axes, (lens, _)) = (record.axes_and_element().0, lens_and_element(dtype));
            if !axes.iter().map(|axis| axis.len as u64).eq(lens) {
                return Err(other_type());
            }
            let mut of_element = Vec::new();
            add(element, inner, Pair::default(), &path, &mut of_element)?;
            push_repeated(steps, at, *axis, size_of_dtype(inner), of_element);
        }
        (Record::Fields(fields), DType::Record(in_file)) => {
            for (field, (offset, dtype)) in fields.iter().zip(find(fields, in_file, &path)?) {
                let offsets = Pair {
                    item: field.offset,
                    record: offset,
                };
                add(
                    &field.record,
                    dtype,
                    at + offsets,
                    &joined(&path, &field.name),
                    steps,
                )?;
            }
        }
        _ => return Err(other_type()),
    }
    Ok(())
}

/// The offset and the type that each of the `fields` has in the file's record at `path`.
fn find<'a>(
    fields: &[Field],
    in_file: &'a [npyz::Field],
    path: &str,
) -> Result<Vec<(usize, &'a DType)>, Fault> {
    let (mut by_name, mut offset) = (BTreeMap::new(), 0_usize);
    for npyz::Field { name, dtype } in in_file {
        let is_raw = matches!(dtype, DType::Plain(plain) if plain.type_char() == TypeChar::RawData);
        // NumPy lists the padding of an aligned record as raw fields without a name.
        let is_padding = name.is_empty() && is_raw;
        if !is_padding && by_name.insert(name.as_str(), (offset, dtype)).is_some() {
            let name = joined(path, name);
            return Err(Fault::invalid(format_args!(
                "it has the field `{name}` twice"
            )));
        }
        offset = offset.saturating_add(size_of_dtype(dtype));
    }
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for field in fields {
        match by_name.remove(field.name.as_str()) {
            Some(place) => found.push(place),
            None => missing.push(field.name.as_str()),
        }
    }
    let extra = Vec::from_iter(by_name.into_keys());
    let (lacks, has) = (name_fields(path, &missing), name_fields(path, &extra));
    match (missing.is_empty(), extra.is_empty()) {
        (true, true) => Ok(found),
        (false, true) => Err(format!("it lacks {lacks}")),
        (true, false) => Err(format!("it has {has}, which the type lacks or skips")),
        (false, false) => Err(format!(
            "it lacks {lacks}, and has {has}, which the type lacks or skips"
        )),
    }
    .map_err(Fault::mismatch)
}

/// Whether the file has the `scalar` in the other byte order than this machine's. `None` if `dtype` is another type.
fn is_swapped(scalar: Scalar, dtype: &DType) -> Option<bool> {
    let DType::Plain(plain) = dtype else {
        return None;
    };
    let is_same = plain.type_char() == scalar.kind && plain.num_bytes() == Some(scalar.size);
    is_same.then(|| scalar.unit() > 1 && plain.endianness() != Endianness::of_machine())
}

/// Adds a step. A copy that starts where the last copy ends makes the last copy longer instead.
fn push(steps: &mut Vec<Step>, at: Pair, action: Action) {
    let last_copy = steps
        .iter_mut()
        .rev()
        .find_map(|step| match &mut step.action {
            Action::Copy(len) => Some((step.at, len)),
            _ => None,
        });
    match (last_copy, &action) {
        (Some((start, len)), Action::Copy(more)) if start + Pair::both(*len) == at => *len += more,
        _ => steps.push(Step { at, action }),
    }
}

/// Adds the steps `of_element` for each element along an `axis`. An element has `record_size` bytes in the file.
fn push_repeated(
    steps: &mut Vec<Step>,
    at: Pair,
    axis: Axis,
    record_size: usize,
    of_element: Vec<Step>,
) {
    let strides = Pair {
        item: axis.stride,
        record: record_size,
    };
    if axis.len == 0 || of_element.is_empty() {
        return;
    }
    let action = if Step::only_copy(&of_element, strides) {
        Action::Copy(axis.len * record_size)
    } else {
        Action::Repeat {
            count: axis.len,
            strides,
            steps: of_element,
        }
    };
    push(steps, at, action);
}

/// The bytes of a `dtype`. Gives `usize::MAX` if the size overflows, and for Python's objects, which match nothing.
pub(super) fn size_of_dtype(dtype: &DType) -> usize {
    dtype.num_bytes().unwrap_or(usize::MAX)
}

/// The lengths of the axes of an array of arrays, and its element.
fn lens_and_element(mut dtype: &DType) -> (Vec<u64>, &DType) {
    let mut lens = Vec::new();
    while let DType::Array(len, inner) = dtype {
        lens.push(*len);
        dtype = inner;
    }
    (lens, dtype)
}

fn describe(dtype: &DType) -> String {
    match lens_and_element(dtype) {
        (lens, element) if lens.is_empty() => printable(&element.descr()),
        (lens, element) => format!("{} with the shape {lens:?}", describe(element)),
    }
}

/// The path of the field `name` within the field at `path`.
fn joined(path: &str, name: &str) -> String {
    let dot = if path.is_empty() { "" } else { "." };
    format!("{path}{dot}{}", printable(name))
}

fn name_fields(path: &str, names: &[&str]) -> String {
    let quoted = names.iter().map(|name| format!("`{}`", joined(path, name)));
    let plural = if names.len() == 1 { "" } else { "s" };
    format!("the field{plural} {}", list(quoted))
}

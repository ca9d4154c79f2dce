//! The drawing of a [`Layout`].

use super::Layout;
use super::shape::{Kind, Shape};
use std::fmt::{self, Display, Formatter};

/// The characters that stand for one extent.
const WIDTH: usize = 32;

struct Row {
    offset: usize,
    size: usize,
    ink: &'static str,
    label: String,
}

impl Display for Layout {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let extent = self.extent();
        writeln!(
            f,
            "{}: extent {extent}, payload {}",
            short_name(self.0),
            self.payload()
        )?;
        write!(f, "offset  bytes")?;
        let column =
            |offset: usize| (offset as u128 * WIDTH as u128 / extent.max(1) as u128) as usize;
        for Row {
            offset,
            size,
            ink,
            label,
        } in rows(self.0, 0, "")
        {
            let start = column(offset);
            let length = (column(offset + size) - start).max(size.min(1));
            let bar = " ".repeat(start) + &ink.repeat(length);
            write!(f, "\n{offset:>6} {size:>6}  {bar:WIDTH$}  {label}")?;
        }
        Ok(())
    }
}

/// The rows of the value at `offset`, in memory order. `path` leads to it from the outermost type.
fn rows(shape: &Shape, offset: usize, path: &str) -> Vec<Row> {
    let Kind::Struct { members, as_bytes } = shape.kind else {
        return vec![leaf_row(shape, offset, path)];
    };
    let mut members: Vec<_> = members.iter().collect();
    members.sort_by_key(|member| (member.offset, member.shape.size));

    let (ink, label) = if as_bytes {
        ("#", "(padding, sent)")
    } else {
        (".", "(padding)")
    };
    let padding = |from: usize, to: usize| {
        (from < to).then(|| Row {
            offset: offset + from,
            size: to - from,
            ink,
            label: label.to_owned(),
        })
    };
    let mut all = Vec::new();
    let mut end = 0;
    for member in members {
        all.extend(padding(end, member.offset));
        let dot = if path.is_empty() { "" } else { "." };
        all.extend(rows(
            &member.shape,
            offset + member.offset,
            &format!("{path}{dot}{}", member.name),
        ));
        end = end.max(member.offset + member.shape.size);
    }
    all.extend(padding(end, shape.size));
    all
}

fn leaf_row(shape: &Shape, offset: usize, path: &str) -> Row {
    let (ink, note) = match shape.kind {
        Kind::Skipped => ("x", " (skipped)".to_owned()),
        Kind::Foreign(_) => ("#", " (its own datatype)".to_owned()),
        _ if shape.payload < shape.size => ("#", format!(" ({} bytes sent)", shape.payload)),
        _ => ("#", String::new()),
    };
    let colon = if path.is_empty() { "" } else { ": " };
    Row {
        offset,
        size: shape.size,
        ink,
        label: format!("{path}{colon}{}{note}", short_name(shape)),
    }
}

/// The type's name without module paths.
fn short_name(shape: &Shape) -> String {
    let mut name = String::new();
    for piece in (shape.name)().split("::") {
        let in_path = |c: char| c.is_alphanumeric() || "_{}".contains(c);
        name.truncate(name.trim_end_matches(in_path).len());
        name.push_str(piece);
    }
    name
}

//! Reads a UTF-8 file with an edge on each line: two whole numbers, parted by spaces, a comma or a
//! semicolon. `# ` and `%` start a comment. An edge that is listed twice counts twice.
//!
//! A [heading](crate::heading) may come before the edges.

use crate::heading::Heading;
use std::path::Path;

/// The id of a source, and that of a target.
pub type Edge = [u64; 2];

pub fn read(path: &Path) -> Result<Vec<Edge>, String> {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
    (text.and_then(|text| parse(&text))).map_err(|cause| format!("{}: {cause}", path.display()))
}

pub fn parse(text: &str) -> Result<Vec<Edge>, String> {
    let (mut edges, mut heading) = (Vec::new(), Heading::default());
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    // A spreadsheet's `#N/A` is no comment, as that would drop its edge in silence.
    let starts_comment = |field: &str| field.starts_with('%') || field.chars().all(|c| c == '#');
    for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
        let fields = line.split(|c: char| c.is_whitespace() || c == ',' || c == ';');
        let fields = fields.filter(|field| !field.is_empty());
        let ids = fields.take_while(|field| !starts_comment(field));
        match Vec::from_iter(ids.map(|id| id.trim_matches('"').parse()))[..] {
            [] => {}
            [Ok(target), Ok(source)] if heading.is_target_first => edges.push([source, target]),
            [Ok(source), Ok(target)] => edges.push([source, target]),
            _ if edges.is_empty() && heading.takes(line) => {}
            _ => {
                let start = format!("{line:.60}");
                return Err(format!(
                    "line {number}, {start:?}, is not two ids; an id is a whole number from 0 up, \
                     weights are not read, and a comment needs `# ` before it"
                ));
            }
        }
    }
    match edges.is_empty() {
        true => Err("no line has an edge".to_owned()),
        false => Ok(edges),
    }
}

//! What may come before the first edge: titles, and one line with the names of the columns.

/// What people call the two ends of an edge. A column's name may go on after the word, as `ToNodeId` does.
const SOURCE_WORDS: [&str; 4] = ["source", "src", "from", "origin"];
const TARGET_WORDS: [&str; 4] = ["target", "dst", "to", "dest"];

#[derive(Default)]
pub struct Heading {
    has_columns: bool,
    /// Whether the names say that the target is in the first column, as `target,source` does.
    pub is_target_first: bool,
}

impl Heading {
    /// Whether `line` belongs to the heading. A line that could be a damaged edge does not.
    pub fn takes(&mut self, line: &str) -> bool {
        let line = line.to_lowercase();
        let mut names = split(&line, &[',', ';', '\t']);
        // Several cells are the names of columns, and a second such line would be an edge between named vertices.
        let are_columns = names.len() > 1;
        if !are_columns && split(&line, &[' ']).len() == 2 {
            names = split(&line, &[' ']);
        }
        if !names.iter().all(|name| is_name(name)) || (are_columns && self.has_columns) {
            return false;
        }
        self.has_columns |= are_columns;
        if let [first, second] = names[..] {
            let is_one_of =
                |name: &str, words: [&str; 4]| words.iter().any(|word| name.starts_with(word));
            self.is_target_first =
                is_one_of(first, TARGET_WORDS) && is_one_of(second, SOURCE_WORDS);
        }
        true
    }
}

/// The cells of a line that are not empty, without their quotes.
fn split<'a>(line: &'a str, separators: &[char]) -> Vec<&'a str> {
    let cells = line
        .split(separators)
        .map(|cell| cell.trim_matches([' ', '"', '#', '_']));
    cells.filter(|cell| !cell.is_empty()).collect()
}

/// Whether a cell is a word, and not a number or a spreadsheet's mark for a missing one, such as `#N/A` or `#REF!`.
fn is_name(cell: &str) -> bool {
    let is_mark = cell.ends_with(['!', '?']) || ["n/a", "na", "nan", "null", "inf"].contains(&cell);
    cell.starts_with(char::is_alphabetic) && !is_mark
}

//! The site that a message must name.

/// `site!("all_reduce", "name")` is how a message names that call, on the line of this file that ends in `// name`.
#[macro_export]
macro_rules! site {
    ($call:expr, $name:expr) => {
        $crate::site_in(file!(), $call, $name)
    };
}

/// As [`site!`], in a `file` whose path starts at the workspace.
pub fn site_in(file: &str, call: &str, name: &str) -> String {
    let path = format!("{}/../{file}", env!("CARGO_MANIFEST_DIR"));
    let source = std::fs::read_to_string(path).expect("the test's source");
    let index = source
        .lines()
        .position(|line| line.ends_with(&format!("// {name}")));
    format!("`{call}` at {file}:{}", index.expect("a named line") + 1)
}

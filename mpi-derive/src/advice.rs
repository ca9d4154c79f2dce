//! What to say of a word in `#[reduce(...)]` that is no rule.
//!
//! The rules have short names, so the nearest spelling often has another meaning: `add` is one letter from
//! `and`. A user who took that advice would get a wrong value, so only a word of known meaning or a plain
//! slip of the fingers gets a suggestion.

use crate::syntax::reduce_words;

/// Each rule, with the other names that people know it by. MPI's names are here without their `MPI_`.
const SYNONYMS: [(&str, &[&str]); 14] = [
    ("sum", &["add", "add_assign", "addition", "plus", "total"]),
    (
        "prod",
        &["mul", "mul_assign", "mult", "multiply", "product", "times"],
    ),
    ("min", &["minimum", "least", "lowest", "smallest"]),
    ("max", &["maximum", "greatest", "highest", "largest"]),
    (
        "and",
        &["all", "land", "band", "bitand", "bit_and", "logical_and"],
    ),
    (
        "or",
        &["any", "lor", "bor", "bitor", "bit_or", "logical_or"],
    ),
    ("xor", &["lxor", "bxor", "bitxor", "bit_xor", "logical_xor"]),
    ("concat", &["append", "concatenate"]),
    ("union", &["set_union"]),
    ("last", &["replace"]),
    ("with", &["custom", "user"]),
    ("nested", &["reduce", "recurse"]),
    ("skip", &["ignore", "local"]),
    ("commutative", &["commute"]),
];

/// Words for what is a type of field here, and not a rule.
const TYPES: [(&str, &[&str]); 4] = [
    (
        "make the field an `ArgMin<V, I>`, which holds the value and its index, with the rule `nested`",
        &["minloc", "min_loc", "argmin", "arg_min"],
    ),
    (
        "make the field an `ArgMax<V, I>`, which holds the value and its index, with the rule `nested`",
        &["maxloc", "max_loc", "argmax", "arg_max"],
    ),
    (
        "that can't be combined from one number for each rank; make the field a `Moments`, with the rule \
         `nested`, or `sum` a total and a count and divide afterwards",
        &["mean", "avg", "average", "var", "variance", "std", "stddev"],
    ),
    ("count on each rank, and `sum` the counts", &["count"]),
];

/// The rest of the sentence "unknown rule `word`; ".
pub fn for_rule(word: &str) -> String {
    let word = word.to_lowercase();
    let word = word.strip_prefix("mpi_").unwrap_or(&word);
    let look_up = |table: &[(&'static str, &[&str])]| {
        let row = table.iter().find(|(_, words)| words.contains(&word));
        row.map(|(meaning, _)| *meaning)
    };
    if let Some(advice) = look_up(&TYPES) {
        return advice.to_owned();
    }
    let rules = reduce_words();
    let misspelt = || rules.iter().copied().find(|rule| is_slip(word, rule));
    match look_up(&SYNONYMS).or_else(misspelt) {
        Some(rule) => format!("did you mean `{rule}`?"),
        None => format!(
            "use one of `{}`; for any other operation, name a function in `with = path`",
            rules.join("`, `")
        ),
    }
}

/// Whether `word` is `rule` with one slip. In a short rule, that is only a letter doubled or two letters swapped.
fn is_slip(word: &str, rule: &str) -> bool {
    const SHORT: usize = 4;
    let letters = |word: &str| {
        let mut letters = Vec::from_iter(word.chars());
        letters.dedup();
        letters.sort_unstable();
        letters
    };
    strsim::damerau_levenshtein(word, rule) <= 1
        && (rule.len() > SHORT || letters(word) == letters(rule))
}

#[cfg(test)]
mod tests {
    use super::for_rule;

    fn suggested(word: &str) -> Option<String> {
        let advice = for_rule(word);
        Some(advice.strip_prefix("did you mean `")?.replace("`?", ""))
    }

    #[test]
    fn a_suggestion_has_the_meaning_of_the_word() {
        let meanings = [
            ("sum", "add plus MPI_SUM Sum smu summ"),
            ("prod", "mul product MPI_PROD"),
            ("min", "minimum mni"),
            ("max", "maximum MPI_MAX"),
            ("and", "all MPI_LAND band"),
            ("or", "any MPI_LOR bor"),
            ("xor", "MPI_BXOR lxor"),
            ("last", "MPI_REPLACE lats"),
            ("commutative", "comutative"),
        ];
        for (rule, words) in meanings {
            for word in words.split(' ') {
                assert_eq!(suggested(word).as_deref(), Some(rule), "{word}");
            }
        }
    }

    #[test]
    fn a_word_of_another_meaning_gets_none() {
        let words = "sub sup minus mix mid mod nand nor xnor end odd order list prob sum_sq max_abs \
                     minmax cumulative noncommutative unique é";
        for word in words.split(' ') {
            assert!(for_rule(word).starts_with("use one of"), "{word}");
        }
        for (word, name) in [
            ("MPI_MAXLOC", "ArgMax"),
            ("minloc", "ArgMin"),
            ("mean", "Moments"),
        ] {
            assert!(for_rule(word).contains(name), "{word}");
        }
    }
}

//! The `#[reduce(...)]` attributes.

use crate::advice;
use crate::errors::Errors;
use crate::syntax::{MPI_WORDS, TRAIT_RULES, error, for_each_item, set_once};
use quote::{ToTokens, format_ident};
use syn::parse::ParseStream;
use syn::{Attribute, ExprPath, Ident, Token};

#[derive(Clone)]
pub enum Rule {
    /// A rule that is a trait in the library, by its word.
    Trait(&'static str),
    /// The field's own `Reduce`.
    Nested,
    First,
    Last,
    With {
        path: ExprPath,
        commutative: bool,
    },
    Skip,
}

/// What the attributes of one type or field say.
pub enum Stated {
    Nothing,
    Rule(Ident, Rule),
    /// An error was reported.
    Broken,
}

pub fn parse(attrs: &[Attribute], errors: &mut Errors) -> Stated {
    let before = errors.count();
    let mut stated: Option<(Ident, Rule)> = None;
    let mut flag = None;
    for_each_item(attrs, "reduce", errors, |word, rest| {
        if word == "commutative" {
            return set_once(&mut flag, word, word.clone());
        }
        let rule = parse_rule(word, rest)?;
        match &stated {
            Some((first, _)) if first != word => Err(error(
                word,
                format!("`{word}` conflicts with `{first}`; keep one rule"),
            )),
            _ => set_once(&mut stated, word, (word.clone(), rule)),
        }
    });
    match (&mut stated, flag) {
        (Some((_, Rule::With { commutative, .. })), Some(_)) => *commutative = true,
        (_, Some(flag)) if errors.count() == before => errors.at(
            flag,
            "`commutative` describes a `with` function; write `with = path, commutative`, or remove it",
        ),
        _ => {}
    }
    match stated {
        _ if errors.count() > before => Stated::Broken,
        Some((word, rule)) => Stated::Rule(word, rule),
        None => Stated::Nothing,
    }
}

fn parse_rule(word: &Ident, rest: ParseStream) -> syn::Result<Rule> {
    let name = word.to_string();
    if let Some(word) = TRAIT_RULES.iter().find(|word| **word == name) {
        return Ok(Rule::Trait(word));
    }
    Ok(match name.as_str() {
        "nested" => Rule::Nested,
        "first" => Rule::First,
        "last" => Rule::Last,
        "skip" => Rule::Skip,
        "with" => {
            let usage = "write `with = path`, without quotes, naming a `fn(&mut F, &F)` or a `fn(F, F) -> F`";
            let path = rest.parse::<Token![=]>().and_then(|_| rest.parse());
            Rule::With {
                path: path.map_err(|_| error(word, usage))?,
                commutative: false,
            }
        }
        _ if MPI_WORDS.contains(&name.as_str()) => {
            return Err(error(
                word,
                format!("`{name}` belongs in `#[mpi(...)]`; move it there"),
            ));
        }
        _ => {
            return Err(error(
                word,
                format!("unknown rule `{name}`; {}", advice::for_rule(&name)),
            ));
        }
    })
}

impl Rule {
    /// The rule as it is written, by which ranks notice different builds of a type.
    pub fn text(&self) -> String {
        match self {
            Self::Trait(word) => (*word).to_owned(),
            Self::Nested => "nested".to_owned(),
            Self::First => "first".to_owned(),
            Self::Last => "last".to_owned(),
            Self::With { path, .. } => format!("with = {}", path.to_token_stream()),
            Self::Skip => "skip".to_owned(),
        }
    }
}

/// The library's name for the rule `word`, as a marker and as a trait: `Sum` for `sum`.
pub fn marker(word: &str) -> Ident {
    format_ident!("{}{}", word[..1].to_uppercase(), &word[1..])
}

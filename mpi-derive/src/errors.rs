//! One sink for all of a type's errors, so that they are reported in one run.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use std::fmt::Display;

#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    pub fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn push(&mut self, error: syn::Error) {
        self.0.push(error);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn into_tokens(self) -> TokenStream {
        let errors = self.0.into_iter();
        errors.map(syn::Error::into_compile_error).collect()
    }
}

/// A span that reports errors at the user's token, while lints still know that the code is ours.
pub fn near(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// Advice for a `word` that is none of `known`: the nearest one, or else all of them.
pub fn suggest(word: &str, known: &[&str]) -> String {
    let word = word.to_lowercase();
    let is_near = |name: &str, distance: usize| {
        let shorter = word.len().min(name.len());
        distance <= (shorter / 3).max(1)
            || (shorter >= 3 && (word.starts_with(name) || name.starts_with(&word)))
    };
    let nearest = known
        .iter()
        .map(|name| (strsim::damerau_levenshtein(&word, name), name))
        .filter(|(distance, name)| is_near(name, *distance))
        .min_by_key(|(distance, _)| *distance);
    match nearest {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there is none to choose from".to_owned(),
        None => format!("use one of `{}`", known.join("`, `")),
    }
}

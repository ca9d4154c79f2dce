//! What `#[mpi(...)]` and `#[reduce(...)]` have in common: their words, and how a list is read.

use crate::errors::Errors;
use proc_macro2::{TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Ident, Meta};

pub const MPI_WORDS: [&str; 7] = [
    "skip",
    "pod",
    "unsafe",
    "bytes",
    "view",
    "derive_crate",
    "crate",
];

/// The rules that are traits in the library. The trait of `sum` is `rule::Sum`, with the method `sum`.
pub const TRAIT_RULES: &[&str] = &[
    "sum", "prod", "min", "max", "and", "or", "xor", "concat", "union",
];

pub fn reduce_words() -> Vec<&'static str> {
    [
        TRAIT_RULES,
        &["first", "last", "with", "nested", "skip", "commutative"],
    ]
    .concat()
}

/// Whether `attr` is `#[name...]`. To the compiler, `r#name` is the same word.
pub fn is_named(attr: &Attribute, name: &str) -> bool {
    attr.path()
        .get_ident()
        .is_some_and(|word| word.unraw() == name)
}

/// Calls `parse` with the first word and the rest of each item in `#[namespace(item, ...)]`.
/// A bad item does not hide those after it.
pub fn for_each_item(
    attrs: &[Attribute],
    namespace: &str,
    errors: &mut Errors,
    mut parse: impl FnMut(&Ident, ParseStream) -> syn::Result<()>,
) {
    let usage =
        format!("expected a word inside `#[{namespace}(...)]`, as in `#[{namespace}(skip)]`");
    for attr in attrs.iter().filter(|attr| is_named(attr, namespace)) {
        let list = match &attr.meta {
            Meta::List(list) if !list.tokens.is_empty() => list,
            _ => {
                errors.at(attr, &usage);
                continue;
            }
        };
        for item in split_items(list.tokens.clone()) {
            let parse_item = |input: ParseStream| {
                let word = Ident::parse_any(input)
                    .map_err(|_| input.error(&usage))?
                    .unraw();
                parse(&word, input)?;
                if input.is_empty() {
                    Ok(())
                } else {
                    Err(input.error(format!(
                        "`{word}` ends here; remove this, or put a comma before it"
                    )))
                }
            };
            if let Err(error) = parse_item.parse2(item) {
                errors.push(error);
            }
        }
    }
}

/// Splits at commas, except those inside a path's `::<...>` or a closure's `|...|`.
fn split_items(tokens: TokenStream) -> Vec<TokenStream> {
    let mut items = Vec::new();
    let mut item = TokenStream::new();
    let (mut depth, mut in_bars) = (0_usize, false);
    for token in tokens {
        match &token {
            TokenTree::Punct(punct) if punct.as_char() == ',' && depth == 0 && !in_bars => {
                items.push(std::mem::take(&mut item));
                continue;
            }
            TokenTree::Punct(punct) if punct.as_char() == '|' => in_bars = !in_bars,
            TokenTree::Punct(punct) if punct.as_char() == '<' => depth += 1,
            TokenTree::Punct(punct) if punct.as_char() == '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        item.extend([token]);
    }
    items.push(item);
    items.retain(|item| !item.is_empty());
    items
}

pub fn set_once<T>(slot: &mut Option<T>, word: &Ident, value: T) -> syn::Result<()> {
    if slot.is_some() {
        return Err(error(word, format!("duplicate `{word}`; remove one")));
    }
    *slot = Some(value);
    Ok(())
}

pub fn error(word: &Ident, message: impl std::fmt::Display) -> syn::Error {
    syn::Error::new(word.span(), message)
}

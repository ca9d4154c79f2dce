//! Attribute syntax, and the `#[mpi(...)]` attributes.

use crate::errors::{Errors, suggest};
use crate::rule;
use proc_macro2::{TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Data, DeriveInput, Ident, LitStr, Member, Meta, Path, Token, parenthesized};

/// What an attribute is attached to.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Struct,
    Enum,
    Variant,
    Field,
    VariantField,
}

impl Place {
    pub fn of(item: &DeriveInput) -> Self {
        match item.data {
            Data::Enum(_) => Self::Enum,
            Data::Struct(_) | Data::Union(_) => Self::Struct,
        }
    }
}

/// The `#[mpi(...)]` attributes of a type or a field. Each holds its token, for errors.
#[derive(Default)]
pub struct Mpi {
    pub skip: Option<Ident>,
    pub pod: Option<Ident>,
    pub bytes: Option<Ident>,
    pub derive_crate: Option<Path>,
    rsmpi_crate: Option<Path>,
    pub views: Vec<View>,
}

pub struct View {
    pub name: Ident,
    pub members: Vec<Member>,
}

pub const WORDS: [&str; 6] = ["skip", "pod", "bytes", "view", "derive_crate", "crate"];

impl Mpi {
    pub fn parse(attrs: &[Attribute], place: Place, errors: &mut Errors) -> Self {
        let mut mpi = Self::default();
        for_each_item(attrs, "mpi", errors, |word, rest| {
            mpi.parse_item(word, rest, place)
        });
        if let (Some(_), Some(pod)) = (&mpi.skip, &mpi.pod) {
            errors.at(
                pod,
                "`pod` sends this field and `skip` leaves it out; keep one of them",
            );
        }
        mpi
    }

    fn parse_item(&mut self, word: &Ident, rest: ParseStream, place: Place) -> syn::Result<()> {
        let name = word.to_string();
        if let Some(advice) = misplaced(&name, place) {
            return Err(error(word, advice));
        }
        match name.as_str() {
            "skip" => set_once(&mut self.skip, word, word.clone()),
            "pod" => set_once(&mut self.pod, word, word.clone()),
            "bytes" => set_once(&mut self.bytes, word, word.clone()),
            "derive_crate" => set_once(&mut self.derive_crate, word, quoted_path(word, rest)?),
            "crate" => set_once(&mut self.rsmpi_crate, word, quoted_path(word, rest)?),
            "view" => {
                let usage = "write `view(Name(field, ...), ...)`";
                self.views
                    .extend(views(rest).map_err(|_| error(word, usage))?);
                Ok(())
            }
            _ if rule::WORDS.contains(&name.as_str()) => Err(error(
                word,
                format!("`{name}` belongs in `#[reduce(...)]`; move it there"),
            )),
            _ => Err(error(
                word,
                format!("unknown attribute `{name}`; {}", suggest(&name, &WORDS)),
            )),
        }
    }
}

fn misplaced(name: &str, place: Place) -> Option<String> {
    let advice = match (name, place) {
        ("skip" | "pod", Place::Field) | ("pod", Place::VariantField) => return None,
        ("bytes" | "view", Place::Struct) => return None,
        ("derive_crate" | "crate", Place::Struct | Place::Enum) => return None,
        ("skip", Place::Enum | Place::Variant | Place::VariantField) => {
            "can't be used in an enum, which is sent whole; move the data to a struct's field"
        }
        ("skip" | "pod", _) => "goes on a field; move it there",
        ("bytes" | "view", Place::Enum) => "goes on a struct; an enum is sent whole, so remove it",
        ("bytes", _) => {
            "goes on the struct; move it there, or use `pod` to send one field as bytes"
        }
        ("view" | "derive_crate" | "crate", _) => "goes on the type itself; move it there",
        _ => return None,
    };
    Some(format!("`{name}` {advice}"))
}

fn quoted_path(word: &Ident, rest: ParseStream) -> syn::Result<Path> {
    let parse = || {
        rest.parse::<Token![=]>()?;
        rest.parse::<LitStr>()?.parse_with(Path::parse_mod_style)
    };
    parse().map_err(|_| error(word, format!("write `{word} = \"path::to::the_crate\"`")))
}

fn views(rest: ParseStream) -> syn::Result<Punctuated<View, Token![,]>> {
    let list;
    parenthesized!(list in rest);
    Punctuated::parse_terminated_with(&list, |input| {
        let name = input.parse()?;
        let members;
        parenthesized!(members in input);
        let members = Punctuated::<Member, Token![,]>::parse_terminated(&members)?;
        Ok(View {
            name,
            members: members.into_iter().collect(),
        })
    })
}

/// The words of all `#[repr(...)]` attributes. The compiler reports the malformed ones.
pub fn repr(attrs: &[Attribute]) -> Vec<String> {
    let mut words = Vec::new();
    for_each_item(attrs, "repr", &mut Errors::default(), |word, _| {
        words.push(word.to_string());
        Ok(())
    });
    words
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
    for attr in attrs.iter().filter(|attr| attr.path().is_ident(namespace)) {
        let list = match &attr.meta {
            Meta::List(list) if !list.tokens.is_empty() => list,
            _ => {
                errors.at(attr, &usage);
                continue;
            }
        };
        for item in split_items(list.tokens.clone()) {
            let parse_item = |input: ParseStream| {
                let word = Ident::parse_any(input).map_err(|_| input.error(&usage))?;
                parse(&word, input)?;
                match input.is_empty() {
                    true => Ok(()),
                    false => Err(input.error(format!(
                        "`{word}` ends here; remove this, or put a comma before it"
                    ))),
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

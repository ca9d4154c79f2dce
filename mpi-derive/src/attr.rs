//! The `#[mpi(...)]` attributes, and what we read of `#[repr(...)]` and `#[serde(...)]`.

use crate::errors::{Errors, suggest};
use crate::syntax::{MPI_WORDS, error, for_each_item, reduce_words, set_once};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Data, DeriveInput, Ident, LitStr, Member, Path, Token, parenthesized};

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
    /// The `unsafe` of `unsafe(bytes)`.
    pub unsafe_bytes: Option<Ident>,
    pub bytes: Option<Ident>,
    pub derive_crate: Option<Path>,
    rsmpi_crate: Option<Path>,
    pub views: Vec<View>,
}

pub struct View {
    pub name: Ident,
    pub members: Vec<Member>,
}

impl Mpi {
    pub fn parse(attrs: &[Attribute], place: Place, errors: &mut Errors) -> Self {
        let mut mpi = Self::default();
        for_each_item(attrs, "mpi", errors, |word, rest| {
            mpi.parse_item(word, rest, place)
        });
        match (&mpi.skip, &mpi.pod, &mpi.unsafe_bytes) {
            (Some(_), Some(pod), _) => errors.at(
                pod,
                "`pod` sends this field and `skip` leaves it out; keep one of them",
            ),
            (Some(_), _, Some(word)) => errors.at(
                word,
                "`unsafe(bytes)` sends this field and `skip` leaves it out; keep one of them",
            ),
            (_, Some(_), Some(word)) => errors.at(
                word,
                "`pod` sends this field as bytes already; remove `unsafe(bytes)`",
            ),
            _ => {}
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
            "unsafe" => {
                only_bytes(rest).map_err(|_| error(word, "write `unsafe(bytes)`"))?;
                set_once(&mut self.unsafe_bytes, word, word.clone())
            }
            "bytes" => set_once(&mut self.bytes, word, word.clone()),
            "derive_crate" => set_once(&mut self.derive_crate, word, quoted_path(word, rest)?),
            "crate" => set_once(&mut self.rsmpi_crate, word, quoted_path(word, rest)?),
            "view" => {
                let usage = "write `view(Name(field, ...), ...)`";
                self.views
                    .extend(views(rest).map_err(|_| error(word, usage))?);
                Ok(())
            }
            _ if reduce_words().contains(&name.as_str()) => Err(error(
                word,
                format!("`{name}` belongs in `#[reduce(...)]`; move it there"),
            )),
            _ => Err(error(
                word,
                format!("unknown attribute `{name}`; {}", suggest(&name, &MPI_WORDS)),
            )),
        }
    }
}

fn misplaced(name: &str, place: Place) -> Option<String> {
    let advice = match (name, place) {
        ("skip", Place::Field) => return None,
        ("pod" | "unsafe", Place::Field | Place::VariantField) => return None,
        ("bytes" | "view", Place::Struct) => return None,
        ("derive_crate" | "crate", Place::Struct | Place::Enum) => return None,
        ("skip", Place::Enum | Place::Variant | Place::VariantField) => {
            "can't be used in an enum, which is sent whole; move the data to a struct's field"
        }
        ("skip" | "pod" | "unsafe", _) => "goes on a field; move it there",
        ("bytes" | "view", Place::Enum) => "goes on a struct; an enum is sent whole, so remove it",
        ("bytes", _) => {
            "goes on the struct; move it there, or use `pod` or `unsafe(bytes)` to send one field as bytes"
        }
        ("view" | "derive_crate" | "crate", _) => "goes on the type itself; move it there",
        _ => return None,
    };
    Some(format!("`{name}` {advice}"))
}

fn only_bytes(rest: ParseStream) -> syn::Result<()> {
    let list;
    parenthesized!(list in rest);
    let word: Ident = list.parse()?;
    if word == "bytes" && list.is_empty() {
        Ok(())
    } else {
        Err(list.error("expected `bytes`"))
    }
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

/// The first word of each item in all `#[namespace(...)]` attributes of another macro or the
/// compiler, which report the malformed ones.
pub fn words_of(attrs: &[Attribute], namespace: &str) -> Vec<String> {
    let mut words = Vec::new();
    for_each_item(attrs, namespace, &mut Errors::default(), |word, _| {
        words.push(word.to_string());
        Ok(())
    });
    words
}

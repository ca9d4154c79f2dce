//! Which lints the generated code allows.
//!
//! Generated code repeats the user's own names and types, so it allows the lints that the user has allowed on
//! them, and `deprecated` if one of them is. It allows no others, as an `allow` is an error in a crate that has `forbid` for that lint.

use crate::ast::Input;
use crate::syntax::is_named;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Meta};

/// The attributes for an item that the derive generates from `input`.
pub fn allowed(input: &Input) -> TokenStream {
    let on_variants = input.variants.iter().flat_map(|variant| variant.attrs);
    let on_fields = input.fields.iter().flat_map(|field| field.attrs);
    let all = input.item.attrs.iter().chain(on_variants).chain(on_fields);
    all.filter_map(allowance).collect()
}

fn allowance(attr: &Attribute) -> Option<TokenStream> {
    match &attr.meta {
        _ if is_named(attr, "deprecated") => Some(quote!(#[allow(deprecated)])),
        Meta::List(list) if is_named(attr, "allow") || is_named(attr, "expect") => {
            let lints = &list.tokens;
            Some(quote!(#[allow(#lints)]))
        }
        _ => None,
    }
}

//! Has the compiler confirm that a type has exactly the fields that the derive has seen.
//!
//! An attribute macro below a derive runs after it, and may add a field or a variant, or change a field's
//! type. The derive's `unsafe impl`s would then describe another type. The code here is never run.

use crate::ast::{Field, Input};
use crate::errors::near;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

/// A statement that only compiles if `Self` has the fields of `input`, with their types, and no others.
pub fn fields(input: &Input) -> TokenStream {
    let body = if input.is_enum() {
        let arms = input.variants.iter().map(|variant| {
            let (name, fields) = (variant.name, &input.fields[variant.fields.clone()]);
            let members = fields.iter().map(|field| &field.member);
            let bindings = Vec::from_iter((0..fields.len()).map(|at| format_ident!("__field{at}")));
            let types = (fields.iter().zip(&bindings))
                .map(|(field, binding)| has_type(field, &quote!(*#binding)));
            quote!(Self::#name { #(#members: ref mut #bindings),* } => { #(#types)* })
        });
        quote!(match *__value { #(#arms)* })
    } else if input.is_union() {
        // `Input::parse` has already reported a union as an error.
        return TokenStream::new();
    } else {
        // The fields are not borrowed, as the struct may be packed.
        let members = input.fields.iter().map(|field| &field.member);
        let types = input.fields.iter().map(|field| {
            let member = &field.member;
            has_type(field, &quote!(__value.#member))
        });
        // For a missing field, the compiler's error is clearer about an expression than about a pattern.
        quote!(let _ = Self { #(#members: __mpi::any_value()),* }; #(#types)*)
    };
    quote!(let _ = |__value: &mut Self| { #body };)
}

/// A `*mut` pointer is invariant and has no deref coercion, so no other type than the field's own passes.
fn has_type(field: &Field, place: &TokenStream) -> TokenStream {
    let ty = field.ty;
    quote_spanned!(near(ty.span())=> __mpi::has_type::<#ty, _>(&raw mut (#place));)
}

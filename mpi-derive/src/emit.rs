//! What the generated code of the macros has in common.

use crate::ast::Input;
use crate::lints;
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::Path;

/// The library's hidden module, in the user's `derive_crate` if there is one.
pub fn private(derive_crate: Option<&Path>) -> TokenStream {
    match derive_crate {
        Some(path) => quote!(#path::__private),
        None => quote!(::mpi_derive_core::__private),
    }
}

/// Puts `items` in an anonymous constant, where the library is `__mpi`.
pub fn scoped(input: &Input, items: &TokenStream) -> TokenStream {
    let private = private(input.mpi.derive_crate.as_ref());
    let allowed = lints::allowed(input);
    quote! {
        #allowed
        const _: () = {
            use #private as __mpi;
            use __mpi::{NoCycle as _, NoOffer as _, NoSum as _, NotKnownPlain as _, NotOptional as _, Otherwise as _, WithoutRule as _};
            #items
        };
    }
}

/// `call` in an `unsafe` block that is the user's own, so that `forbid(unsafe_code)` refuses it.
pub fn vouched_for(word: &Ident, call: &TokenStream) -> TokenStream {
    quote_spanned!(word.span()=> unsafe { #call })
}

/// The type's own `where` clause, extended by `bounds`.
pub fn where_clause(input: &Input, bounds: &[TokenStream]) -> TokenStream {
    let own = input
        .item
        .generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    quote!(where #(#own,)* #(#bounds,)*)
}

/// `impl<...> Trait for Type<...> where ...`, up to the opening brace. `implemented` is the trait's name in the library.
pub fn impl_header(
    input: &Input,
    implemented: &TokenStream,
    bounds: &[TokenStream],
) -> TokenStream {
    let name = &input.item.ident;
    let (params, arguments, _) = input.item.generics.split_for_impl();
    let clause = where_clause(input, bounds);
    // If the trait's path starts and ends in generated code, the compiler advises implementing the trait by hand.
    // If no segment is generated, the compiler warns of `unused_qualifications` wherever the trait is imported too.
    let traits = quote!(traits);
    let implemented = implemented.clone().into_iter().map(|mut token| {
        token.set_span(name.span());
        token
    });
    let path = quote_spanned!(name.span()=> __mpi::#traits::#(#implemented)*);
    quote!(impl #params #path for #name #arguments #clause)
}

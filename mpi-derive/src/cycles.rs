//! A shorter error, with its fix, for structs that hold each other.
//!
//! The facts of such a struct depend on themselves. A derive sees one struct, so only the compiler can find
//! that cycle. The compiler's error has no room for a text of ours, and lists each of the many constants on the way. So
//! the derive gives the compiler a short cycle to find first, among constants whose name is the fix.

use crate::ast::{Field, Input};
use crate::generics::Params;
use crate::rule::Rule;
use crate::types;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// The library's `NoCycle` has a constant of this name for every type that lacks one of its own.
const FIX: &str = "__STRUCTS_HOLD_EACH_OTHER_SO_COMBINE_ONE_FIELD_BY_A_WITH_FUNCTION";

/// Gives the struct's constant named [`FIX`], which reads the same constant of each type in its `nested` fields.
/// Also gives a statement to put before the struct's facts. The statement fails to type-check if there is a
/// cycle, so the compiler never evaluates the facts.
pub fn guard(input: &Input, rules: &[(&Field, Option<Rule>)]) -> (TokenStream, TokenStream) {
    let params = Params::of(input.item);
    let nested = (rules.iter()).filter(|(_, rule)| matches!(rule, Some(Rule::Nested)));
    // A field that holds its own struct makes no cycle, as the rule `Recursive` reads its facts at run time.
    let fields = nested.filter(|(field, _)| !params.is_recursive(field.ty));
    let held = Vec::from_iter(fields.flat_map(|(field, _)| types::innermost(field.ty)));
    // An array's length can't name a generic parameter.
    if held.is_empty() || !input.item.generics.params.is_empty() {
        return Default::default();
    }
    let (name, fix) = (&input.item.ident, format_ident!("{FIX}"));
    let constant = quote! {
        impl #name {
            #[doc(hidden)]
            pub const #fix: __mpi::Index = 0 #(| <#held>::#fix)*;
        }
    };
    (constant, quote!(let _: [(); #name::#fix];))
}

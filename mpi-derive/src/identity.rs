//! Emits `Identity`, under the condition that each field's rule has an identity for the field's type.

use crate::ast::{Field, Input};
use crate::emit::impl_header;
use crate::generics::{Params, without_lifetimes};
use crate::rule::{self, Rule};
use crate::types;
use proc_macro2::{Literal, TokenStream};
use quote::quote;
use std::collections::HashMap;
use syn::Type;

/// The impl of `Identity`. `None` if some field has a rule without any identity, so that the user may write the impl.
pub fn emit(input: &Input, rules: &[(&Field, Option<Rule>)]) -> Option<TokenStream> {
    let mut values = Values {
        input,
        params: Params::of(input.item),
        bounds: Vec::new(),
        numbers: HashMap::new(),
    };
    let fields = rules.iter().map(|(field, rule)| {
        let word = match rule.as_ref()? {
            Rule::Trait(word) => word,
            Rule::Nested => "nested",
            Rule::Skip => "skip",
            Rule::First | Rule::Last | Rule::With { .. } => return None,
        };
        let (member, value) = (&field.member, values.of(field.ty, word));
        Some(quote!(#member: #value))
    });
    let fields: Vec<TokenStream> = fields.collect::<Option<_>>()?;
    let header = impl_header(input, &quote!(Identity), &values.bounds);
    Some(quote! {
        #[automatically_derived]
        #header {
            #[inline]
            fn identity() -> Self {
                Self { #(#fields),* }
            }
        }
    })
}

/// Makes the fields' values, and collects the bounds that they need.
struct Values<'a> {
    input: &'a Input<'a>,
    params: Params,
    bounds: Vec<TokenStream>,
    /// The place in `bounds` of each pair of a marker and a type, by their code.
    numbers: HashMap<String, usize>,
}

impl Values<'_> {
    /// The identity of the rule `word` on `ty`. Arrays and tuples are filled part by part, as long arrays lack `Default`.
    fn of(&mut self, ty: &Type, word: &str) -> TokenStream {
        match types::bare(ty) {
            Type::Array(array) => {
                let element = self.of(&array.elem, word);
                quote!(__mpi::from_fn(|_| #element))
            }
            Type::Tuple(tuple) => {
                let parts = tuple.elems.iter().map(|part| self.of(part, word));
                quote!((#(#parts,)*))
            }
            leaf => self.of_leaf(leaf, word),
        }
    }

    fn of_leaf(&mut self, ty: &Type, word: &str) -> TokenStream {
        let may_fall_back = !types::is_number(ty) && !self.params.is_generic(ty);
        let marker = if word == "sum" && may_fall_back {
            let probe = without_lifetimes(quote!(__mpi::Probe::<#ty>), self.input.item);
            quote!(__mpi::Zero<{ #probe::SUMS_ITERATORS && !#probe::HAS_SUM_RULE }>)
        } else {
            let marker = rule::marker(word);
            quote!(__mpi::by::#marker)
        };
        let next = self.bounds.len();
        let number = *(self.numbers.entry(quote!(#marker #ty).to_string())).or_insert(next);
        let literal = Literal::usize_unsuffixed(number);
        let supplies = quote!(__mpi::Supplies<#ty, #literal>);
        if number == next {
            // The binder keeps a bound that is false from failing the definition itself.
            self.bounds.push(quote!(for<'__x> #marker: #supplies));
        }
        quote!(<#marker as #supplies>::supply())
    }
}

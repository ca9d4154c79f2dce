//! Finds the library's rule for a field, and the bounds under which the field has it.

use crate::ast::{Field, Input};
use crate::emit::impl_header;
use crate::errors::near;
use crate::generics::{Params, without_lifetimes};
use crate::rule::{self, Rule};
use crate::types;
use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::HashMap;
use syn::spanned::Spanned;
use syn::{ExprPath, Type};

pub struct Resolver<'a> {
    input: &'a Input<'a>,
    params: Params,
    pub bounds: Vec<TokenStream>,
    /// Statements whose only job is a better error.
    pub checks: TokenStream,
    /// The trait and the function of each `Makes` impl.
    helpers: Vec<(TokenStream, TokenStream)>,
    /// The paths of those that may fall back on an operator, by their code.
    fallbacks: HashMap<String, TokenStream>,
}

impl<'a> Resolver<'a> {
    pub fn new(input: &'a Input<'a>) -> Self {
        Self {
            input,
            params: Params::of(input.item),
            bounds: Vec::new(),
            checks: TokenStream::new(),
            helpers: Vec::new(),
            fallbacks: HashMap::new(),
        }
    }

    /// The path of the field's `ForField`, as in `<by::Sum as ForField<f64>>`. `None` if it is skipped.
    pub fn resolve(&mut self, field: &Field, rule: &Rule) -> Option<TokenStream> {
        let ty = field.ty;
        let path = match rule {
            Rule::Skip => return None,
            Rule::Trait(word) => self.by_trait(ty, word),
            Rule::Nested => self.by_trait(ty, "nested"),
            Rule::With { path, commutative } => {
                // The closure gives each function a type of its own, even if the path is a pointer's.
                let apply = apply(&quote!(#ty), path);
                let closure = quote!(|__value, __later| #apply(#path, __value, __later));
                self.helper(ty, &quote!(__mpi::function::<#ty, #commutative>(#closure)))
            }
            Rule::Last => {
                self.bound_if_generic(ty, &quote!(__mpi::Clone));
                self.refuse_options(ty);
                by_marker(ty, "last")
            }
            Rule::First => {
                self.refuse_options(ty);
                by_marker(ty, "first")
            }
        };
        if self.input.has_repr("packed") || field.mpi.unsafe_bytes.is_some() {
            self.bound_if_generic(ty, &quote!(__mpi::Copy));
        }
        Some(path)
    }

    /// Has the compiler refuse `ty` if it is an `Option` under any name, or holds one where the other rules reach.
    fn refuse_options(&mut self, ty: &Type) {
        for leaf in types::leaves(ty) {
            match types::contents(leaf) {
                Some(inner) if !types::is_option(leaf) => self.refuse_options(inner),
                _ if types::is_number(leaf) => {}
                _ => (self.checks).extend(quote!(__mpi::Probe::<#leaf>::refuse_option::<#leaf>();)),
            }
        }
    }

    fn by_trait(&mut self, ty: &Type, word: &str) -> TokenStream {
        let (marker, native) = (rule::marker(word), by_marker(ty, word));
        if self.params.is_recursive(ty) {
            self.bound_if_generic(&syn::parse_quote!(Self), &quote!(__mpi::Clone));
            let in_sequences = word != "concat" && types::has_only_sequences(ty);
            return self.helper(
                ty,
                &quote!(__mpi::Recursive::<_, #in_sequences>(#native::rule())),
            );
        }
        if self.params.is_generic(types::element(ty)) {
            match word {
                _ if types::is_phantom(ty) => {}
                "nested" => self.bounds.push(quote!(#ty: __mpi::Reduce)),
                _ => self.bounds.push(quote!(#ty: __mpi::rule::#marker)),
            }
            return native;
        }

        let (mut inner, mut depth, mut is_cloned) = (ty, 0, false);
        while let Some(contents) = types::contents(inner) {
            is_cloned |= !matches!(types::bare(inner), Type::Array(_));
            (inner, depth) = (contents, depth + 1);
        }
        if types::is_number(inner) {
            return native;
        }
        let by = quote!(__mpi::by::#marker);
        let check = is_cloned.then(|| quote!(__mpi::Items::<#ty, #by>::need_clone::<#inner>();));
        let operators: &[&str] = match word {
            "sum" => &["add_assign_or", "add_elements_or", "add_reference_or"],
            "prod" => &["mul_assign_or"],
            _ => {
                self.checks.extend(check);
                return native;
            }
        };
        let probe = without_lifetimes(quote!(__mpi::Probe::<#inner>), self.input.item);
        let may_wrap = quote!({ #probe::HAS_INTEGER || #probe::IS_EQ });
        // The last choice fails, with the advice of the rule's trait.
        let operator = operators.iter().rev().fold(by, |next, name| {
            let name = format_ident!("{name}");
            quote!(__mpi::Offer::<#inner, #may_wrap>::#name(#next))
        });
        let fallback = (0..depth).fold(operator, |rule, _| quote!(__mpi::Each(#rule)));
        let own = format_ident!("{word}_or");
        let body = quote!(#check __mpi::Offer::<#ty>::#own(#fallback));
        // An impl for each field would double the time to compile a struct of many alike.
        let key = body.to_string();
        if !self.fallbacks.contains_key(&key) {
            let helper = self.helper(ty, &body);
            self.fallbacks.insert(key.clone(), helper);
        }
        self.fallbacks[&key].clone()
    }

    /// Gives a name to the rule that `body` makes.
    fn helper(&mut self, ty: &Type, body: &TokenStream) -> TokenStream {
        let number = Literal::usize_unsuffixed(self.helpers.len());
        let name = quote!(Makes<#ty, #number>);
        let rule = across(ty, quote!(impl __mpi::Rule<#ty>), near);
        let function = quote!(#[inline(always)] fn __rule() -> #rule { #body });
        self.helpers.push((name, function));
        quote!(<__mpi::by::Made<Self, #number> as __mpi::ForField<#ty>>)
    }

    pub fn helpers(&self) -> TokenStream {
        let implement = |(name, function): &(TokenStream, TokenStream)| {
            let header = impl_header(self.input, name, &self.bounds);
            quote!(#[automatically_derived] #header { #function })
        };
        self.helpers.iter().map(implement).collect()
    }

    fn bound_if_generic(&mut self, ty: &Type, bound: &TokenStream) {
        if self.params.is_generic(ty) {
            self.bounds.push(quote!(#ty: #bound));
        }
    }
}

/// What calls the `with` function at `path` on values of `ty`, whichever shape it has.
pub fn apply(ty: &TokenStream, path: &ExprPath) -> TokenStream {
    quote_spanned!(near(path.span())=> __mpi::With::<#ty, _>::apply)
}

/// The marker stands where the user's `ty` does. So the compiler finds the same error at the same place in
/// each line that has it, and reports it once.
fn by_marker(ty: &Type, word: &str) -> TokenStream {
    let marker = rule::marker(word);
    let marker = across(ty, quote!(__mpi::by::#marker), |span| span);
    quote!(<#marker as __mpi::ForField<#ty>>)
}

/// Moves the first and the last of `tokens` to the places of those of `ty`.
fn across(ty: &Type, tokens: TokenStream, place: fn(Span) -> Span) -> TokenStream {
    let (own, mut tokens) = (Vec::from_iter(ty.to_token_stream()), Vec::from_iter(tokens));
    if let ([first, .., last], Some(start), Some(end)) = (&mut tokens[..], own.first(), own.last())
    {
        first.set_span(place(start.span()));
        last.set_span(place(end.span()));
    }
    TokenStream::from_iter(tokens)
}

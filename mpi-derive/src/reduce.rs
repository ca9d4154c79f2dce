//! Emits `#[derive(Reduce)]`: a line for each field, in each method. The manual's page on expansions
//! shows a struct and what it becomes.

use crate::ast::{Field, Input, name_of};
use crate::emit::{self, impl_header};
use crate::errors::Errors;
use crate::resolve::{Resolver, apply};
use crate::rule::{self, Rule, Stated};
use crate::{confirm, cycles, identity, types, valid};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{DeriveInput, ExprPath, Index};

pub fn derive(item: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let input = Input::parse(item, &mut errors);
    let on_type = rule::parse(&item.attrs, &mut errors);
    let mut rules = Vec::new();
    if input.is_enum() {
        valid::check_enum_rules(&input, &on_type, &mut errors);
    } else {
        let with_rule = |field| (field, valid::field_rule(field, &on_type, &mut errors));
        rules.extend(input.fields.iter().map(with_rule));
    }

    let may_own = |(field, rule): &(&Field, Option<Rule>)| {
        !matches!(rule, None | Some(Rule::Skip)) && !types::is_number(types::element(field.ty))
    };
    let mut lines = Lines {
        may_own: rules.iter().any(may_own),
        ..Lines::default()
    };
    let mut resolver = Resolver::new(&input);
    for (index, (field, rule)) in rules.iter().enumerate() {
        let Some(rule) = rule else { continue };
        match resolver.resolve(field, rule) {
            Some(by) => {
                lines.reduce(&input, field, rule, &by);
                lines.describe(&input, index, field, rule, &by);
            }
            None => lines.skip(&input, field),
        }
    }
    let facts = match &on_type {
        Stated::Rule(_, rule @ Rule::With { path, commutative }) => {
            let covered = rules.iter().filter(|(_, rule)| rule.is_none());
            let facts =
                lines.whole_value(&input, path, *commutative, covered.map(|(field, _)| *field));
            let text = rule.text();
            quote!(#facts.named(#text))
        }
        _ => {
            let (facts, skips) = (&lines.facts, lines.skips);
            quote!(__mpi::Facts::fields::<Self>(&[#facts], #skips))
        }
    };
    let is_whole_value = matches!(on_type, Stated::Rule(_, Rule::With { .. }));
    let has_fields = !input.is_enum() && !input.is_union() && !is_whole_value;
    let identity = has_fields.then(|| identity::emit(&input, &rules)).flatten();
    let (guard, check) = cycles::guard(&input, &rules);
    let impls = lines.into_impls(&input, &quote!(#check #facts), &resolver);
    let impls = emit::scoped(&input, &quote!(#guard #impls #identity));
    let errors = errors.into_tokens();
    quote!(#errors #impls)
}

/// The bodies of the methods.
#[derive(Default)]
struct Lines {
    combine: TokenStream,
    combine_owned: TokenStream,
    keep_skipped: TokenStream,
    facts: TokenStream,
    walk: TokenStream,
    skips: bool,
    /// Whether some field may own memory, which `combine_owned` can move.
    may_own: bool,
}

impl Lines {
    /// `#[reduce(sum)] dt: f64` becomes `<by::Sum as ForField<f64>>::combine(&mut self.dt, &__later.dt);`.
    fn reduce(&mut self, input: &Input, field: &Field, rule: &Rule, by: &TokenStream) {
        let (member, ty) = (field.member.to_token_stream(), field.ty);
        // We can miss that a struct is packed, as when a later macro adds that. The compiler can't, and
        // refuses a reference that may be unaligned.
        if input.has_repr("packed") {
            self.combine.extend(quote! {
                self.#member = __mpi::combined::<#ty>(self.#member, __later.#member, #by::combine);
            });
        } else {
            self.combine
                .extend(quote!(#by::combine(&mut self.#member, &__later.#member);));
            if self.may_own {
                self.combine_owned
                    .extend(quote!(#by::combine_owned(&mut self.#member, &mut __later.#member);));
            }
        }
        // No other rule leads to a skipped field.
        if matches!(rule, Rule::Nested) {
            self.keep(input, field, &quote!(#by::keep_skipped));
        }
        let name = name(input, field);
        self.walk
            .extend(quote!(#by::visit(__visitor, #name, __mpi::offset_of!(Self, #member));));
    }

    /// Adds the field at this `index` to the struct's facts.
    fn describe(
        &mut self,
        input: &Input,
        index: usize,
        field: &Field,
        rule: &Rule,
        by: &TokenStream,
    ) {
        let (index, name, text) = (Index::from(index), name_of(&field.member), rule.text());
        let (plain, unserialized) = (plain(field, rule), unserialized(input, field));
        let facts = quote!(#by::FACTS.named(#text) #plain #unserialized);
        self.facts
            .extend(quote!(__mpi::Field::new(#index, #name, #facts),));
    }

    fn skip(&mut self, input: &Input, field: &Field) {
        self.skips = true;
        self.keep(input, field, &quote!(__mpi::swap));
    }

    /// Calls `keep` on the field of both values.
    fn keep(&mut self, input: &Input, field: &Field, keep: &TokenStream) {
        let member = &field.member;
        self.keep_skipped.extend(if input.has_repr("packed") {
            quote!(unsafe { __mpi::keep_unaligned(&raw mut self.#member, &raw mut __result.#member, #keep) };)
        } else {
            quote!(#keep(&mut self.#member, &mut __result.#member);)
        });
    }

    /// Makes the type a leaf of its `with` function, which `covers` those fields, and gives its facts.
    fn whole_value<'a>(
        &mut self,
        input: &Input,
        path: &ExprPath,
        commutative: bool,
        covers: impl Iterator<Item = &'a Field<'a>>,
    ) -> TokenStream {
        let apply = apply(&quote!(Self), path);
        self.combine = quote!(#apply(#path, self, __later););
        let (skips, plain) = (self.skips, probe_plain(&quote!(Self)));
        let unserialized = covers.map(|field| unserialized(input, field));
        quote!(__mpi::Facts::leaf::<Self>(#commutative, #skips) #plain #(#unserialized)*)
    }

    /// A method that has no lines keeps its default.
    fn into_impls(self, input: &Input, facts: &TokenStream, resolver: &Resolver) -> TokenStream {
        let Self {
            combine,
            combine_owned,
            keep_skipped,
            walk,
            ..
        } = self;
        let combine_owned = (!combine_owned.is_empty()).then(|| {
            quote! {
                #[inline]
                fn combine_owned(&mut self, __later: &mut Self) { #combine_owned }
            }
        });
        let keep_skipped = (!keep_skipped.is_empty()).then(|| {
            quote! {
                #[inline]
                fn keep_skipped(&mut self, __result: &mut Self) { #keep_skipped }
            }
        });
        let walk = (!walk.is_empty()).then(|| {
            quote! {
                #[inline(always)]
                unsafe fn walk(__visitor: &mut impl __mpi::Visitor) { unsafe { #walk } }
            }
        });
        let reduce = impl_header(input, &quote!(Reduce), &resolver.bounds);
        let derived = impl_header(input, &quote!(Derived), &resolver.bounds);
        let (checks, helpers) = (&resolver.checks, resolver.helpers());
        let confirmation = confirm::fields(input);
        quote! {
            #[automatically_derived]
            #reduce {
                const COMMUTATIVE: __mpi::Bool = <Self as __mpi::Derived>::FACTS.commutative;
                #[inline]
                fn combine(&mut self, __later: &Self) { #checks #combine }
                #[inline(always)]
                fn __rule() -> impl __mpi::Rule<Self> { __mpi::AsDerived }
            }
            #helpers
            #[automatically_derived]
            unsafe #derived {
                const FACTS: __mpi::Facts = { #confirmation #facts };
                #combine_owned
                #keep_skipped
                #walk
            }
        }
    }
}

fn name(input: &Input, field: &Field) -> String {
    format!("{}::{}", input.item.ident, name_of(&field.member))
}

/// Tells the field's facts whether its type is plain data, which `all_reduce_deep` must know.
fn plain(field: &Field, rule: &Rule) -> TokenStream {
    let ty = field.ty;
    if let Some(word) = &field.mpi.unsafe_bytes {
        let vouched = emit::vouched_for(word, &quote!(__mpi::Shape::bytes::<#ty>()));
        quote!(.knowing(#vouched.plain_inside()))
    } else if matches!(rule, Rule::Trait(_) | Rule::Nested) && types::is_number(types::element(ty))
    {
        // The library's own rules know that already.
        quote!()
    } else if field.mpi.pod.is_some() {
        quote!(.knowing(__mpi::Probe::<#ty>::AS_POD))
    } else {
        probe_plain(&quote!(#ty))
    }
}

fn probe_plain(ty: &TokenStream) -> TokenStream {
    quote!(.knowing(__mpi::Probe::<#ty>::AS_WHOLE).knowing(__mpi::Probe::<#ty>::AS_FOREIGN))
}

/// Tells the facts that a merge would lose the field, if serde skips it.
fn unserialized(input: &Input, field: &Field) -> Option<TokenStream> {
    input.serde_skips(field).then(|| {
        let (name, ty) = (name(input, field), field.ty);
        quote!(.unserialized(#name, __mpi::size_of::<#ty>()))
    })
}

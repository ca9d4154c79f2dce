//! Emits `#[derive(Reduce)]`: a `Plan`, which lists each field's offset and rule.

use crate::ast::{Field, Input, name_of};
use crate::emit::{self, impl_header};
use crate::errors::{Errors, near};
use crate::generics::Params;
use crate::rule::{self, Rule, Stated};
use crate::{types, valid};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, ExprPath, Member, Type};

pub fn derive(item: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let input = Input::parse(item, &mut errors);
    let on_type = rule::parse(&item.attrs, &mut errors);
    let mut rules = Vec::new();
    if input.is_enum() {
        valid::check_enum_rules(&input, &on_type, &mut errors);
    } else {
        rules.extend(
            input
                .fields
                .iter()
                .map(|field| valid::field_rule(field, &on_type, &mut errors)),
        );
    }

    let mut planner = Planner {
        input: &input,
        params: Params::of(item),
        bounds: Vec::new(),
        functions: Vec::new(),
        borrowed: Vec::new(),
    };
    let plan = match &on_type {
        Stated::Rule(_, Rule::With { path, commutative }) => {
            planner.whole_value(path, *commutative, &rules)
        }
        _ => planner.by_field(&rules),
    };
    let header = impl_header(&input, &quote!(__mpi::Reduce), &planner.bounds);
    let functions = &planner.functions;
    let impls = quote! {
        #(#functions)*
        #[automatically_derived]
        #header {
            const COMMUTATIVE: __mpi::Bool = <Self as __mpi::Reduce>::__PLAN.is_commutative();
            const __PLAN: __mpi::Plan<Self> = #plan;
            #[inline]
            fn combine(&mut self, __later: &Self) {
                __mpi::combine::<__mpi::by::Nested, Self>(self, __later);
            }
        }
    };
    let (errors, impls) = (errors.into_tokens(), emit::scoped(&input, &impls));
    quote!(#errors #impls)
}

/// Plans the fields, and collects the bounds and `with` impls that the plan needs.
struct Planner<'a> {
    input: &'a Input<'a>,
    params: Params,
    bounds: Vec<TokenStream>,
    functions: Vec<TokenStream>,
    /// The fields that the plan takes to be aligned.
    borrowed: Vec<Member>,
}

impl Planner<'_> {
    fn by_field(&mut self, rules: &[Option<Rule>]) -> TokenStream {
        let skips = rules.iter().any(|rule| matches!(rule, Some(Rule::Skip)));
        let fields = self.input.fields.iter().zip(rules).enumerate();
        let fields = Vec::from_iter(
            fields.filter_map(|(index, (field, rule))| self.field(index, field, rule.as_ref()?)),
        );
        // We can miss that a struct is packed, as when a later macro adds that. The compiler can't,
        // and refuses a reference that may be unaligned.
        let borrowed = &self.borrowed;
        quote!({
            let _ = |__value: &Self| { #(let _ = &__value.#borrowed;)* };
            let __fields: &'static [__mpi::Field] = &[#(#fields),*];
            unsafe { __mpi::Plan::fields(__fields, #skips) }
        })
    }

    fn field(&mut self, index: usize, field: &Field, rule: &Rule) -> Option<TokenStream> {
        let (member, ty) = (&field.member, field.ty);
        let plan = match rule {
            Rule::Skip => return None,
            Rule::First => quote!(__mpi::first::<#ty>()),
            Rule::Last => {
                self.bound_if_generic(ty, &quote!(__mpi::Clone));
                quote!(__mpi::last::<#ty>())
            }
            Rule::With { path, commutative } => {
                self.function(&quote!(#ty), path, *commutative, &quote!())
            }
            Rule::Trait(name) => self.by_trait(ty, name),
        };
        let constructor = if self.input.has_repr("packed") {
            self.bound_if_generic(ty, &quote!(__mpi::Copy));
            quote!(packed)
        } else {
            self.borrowed.push(member.clone());
            quote!(new)
        };
        let (name, plain, unserialized) = (
            self.name(field),
            self.plain(field, rule),
            self.unserialized(field),
        );
        Some(quote! {
            __mpi::Field::#constructor::<#ty>(#name, #index, __mpi::offset_of!(Self, #member), #plan #plain #unserialized)
        })
    }

    fn name(&self, field: &Field) -> String {
        format!("{}::{}", self.input.item.ident, name_of(&field.member))
    }

    /// Tells the field's plan whether its type is plain data, which `all_reduce_deep` must know.
    fn plain(&mut self, field: &Field, rule: &Rule) -> TokenStream {
        let ty = field.ty;
        let known = if let Some(word) = &field.mpi.unsafe_bytes {
            self.bound_if_generic(ty, &quote!(__mpi::Copy));
            emit::vouched_for(word, &quote!(__mpi::PlainInside::<#ty>::bytes()))
        } else if matches!(rule, Rule::Trait(_)) && types::is_number(types::element(ty)) {
            // The library's own rules know that already.
            return quote!();
        } else if field.mpi.pod.is_some() {
            quote!(__mpi::Probe::<#ty>::AS_POD)
        } else {
            probe_plain(&quote!(#ty))
        };
        quote!(.knowing(#known))
    }

    /// Tells the plan that a merge would lose the field, if serde skips it.
    fn unserialized(&self, field: &Field) -> TokenStream {
        let (name, ty) = (self.name(field), field.ty);
        match self.input.serde_skips(field) {
            true => quote!(.unserialized(#name, __mpi::size_of::<#ty>())),
            false => quote!(),
        }
    }

    fn by_trait(&mut self, ty: &Type, name: &str) -> TokenStream {
        let marker = Ident::new(name, Span::call_site());
        let by = quote!(__mpi::by::#marker);
        if self.params.is_recursive(ty) {
            self.bound_if_generic(&syn::parse_quote!(Self), &quote!(__mpi::Clone));
            let in_sequences = name != "Concat" && types::has_only_sequences(ty);
            return quote!(__mpi::plan::<#ty, __mpi::by::Deferred<#by, #in_sequences>>());
        }
        let native = quote!(#by::plan::<#ty>());
        if self.params.is_generic(types::element(ty)) {
            if !types::is_phantom(ty) {
                let bound = if name == "Nested" {
                    quote!(__mpi::Reduce)
                } else {
                    quote!(__mpi::rule::#marker)
                };
                self.bounds.push(quote!(#ty: #bound));
            }
            return native;
        }

        let route = quote!(__mpi::RuleProbe::<#ty, #by>::ROUTE);
        let (mut inner, mut each, mut is_cloned) = (ty, TokenStream::new(), false);
        while let Some(contents) = types::contents(inner) {
            is_cloned |= !matches!(types::bare(inner), Type::Array(_));
            inner = contents;
            each.extend(quote!(.each()));
        }
        if types::is_number(inner) {
            return native;
        }
        let needs_clone = is_cloned.then(|| quote!(#route.holding::<#inner>();));
        if !matches!(name, "Sum" | "Prod") {
            return quote!({ #needs_clone #native });
        }
        let probe = quote!(__mpi::RuleProbe::<#inner, #by>);
        quote!({
            #needs_clone
            #route.plan::<#ty, _>(#probe::OPERATOR.or(#probe::OF_ARRAY.or(#probe::BY_REFERENCE)) #each)
        })
    }

    fn whole_value(
        &mut self,
        path: &ExprPath,
        commutative: bool,
        rules: &[Option<Rule>],
    ) -> TokenStream {
        let fields = self.input.fields.iter().zip(rules);
        let unserialized: TokenStream = fields
            .clone()
            .filter(|(_, rule)| rule.is_none())
            .map(|(field, _)| self.unserialized(field))
            .collect();
        let kept = fields
            .filter(|(_, rule)| matches!(rule, Some(Rule::Skip)))
            .map(|(field, _)| {
                let (member, ty) = (&field.member, field.ty);
                quote!((__mpi::offset_of!(Self, #member), __mpi::size_of::<#ty>()))
            });
        let kept = quote!(const KEPT: &'static [(__mpi::Index, __mpi::Index)] = &[#(#kept),*];);
        let plan = self.function(&quote!(Self), path, commutative, &kept);
        let plain = probe_plain(&quote!(Self));
        quote!(#plan.knowing(#plain) #unserialized)
    }

    /// Gives a `with` function a type-level name.
    fn function(
        &mut self,
        ty: &TokenStream,
        path: &ExprPath,
        commutative: bool,
        more: &TokenStream,
    ) -> TokenStream {
        let number = self.functions.len();
        let header = impl_header(self.input, &quote!(__mpi::With<#ty, #number>), &[]);
        let apply = quote_spanned!(near(path.span())=> __mpi::WithFunction::<#ty, _>::apply);
        self.functions.push(quote! {
            #[automatically_derived]
            unsafe #header {
                const IS_COMMUTATIVE: __mpi::Bool = #commutative;
                #more
                #[inline]
                fn __apply(__value: &mut #ty, __later: &#ty) {
                    #apply(#path, __value, __later);
                }
            }
        });
        quote!(__mpi::plan::<#ty, __mpi::by::Function<Self, #number>>())
    }

    fn bound_if_generic(&mut self, ty: &Type, bound: &TokenStream) {
        if self.params.is_generic(ty) {
            self.bounds.push(quote!(#ty: #bound));
        }
    }
}

fn probe_plain(ty: &TokenStream) -> TokenStream {
    quote!(__mpi::Probe::<#ty>::AS_WHOLE.or(__mpi::Probe::<#ty>::AS_FOREIGN))
}

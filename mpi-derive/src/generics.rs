//! Which types mention a type's parameters, and what the type itself says of them.

use crate::types;
use proc_macro2::{Group, Ident, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{DeriveInput, Type, TypeParamBound, WherePredicate};

pub struct Params {
    name: Ident,
    /// Type and const parameters. Lifetimes change neither a layout nor a rule.
    idents: Vec<Ident>,
    /// Each bound: the spelling of the bounded type, and the last word of the trait's path.
    bounds: Vec<(String, Ident)>,
}

impl Params {
    pub fn of(item: &DeriveInput) -> Self {
        let generics = &item.generics;
        let types = generics.type_params().map(|param| param.ident.clone());
        let consts = generics.const_params().map(|param| param.ident.clone());

        let inline = generics
            .type_params()
            .map(|param| (param.ident.to_string(), &param.bounds));
        let predicates = generics
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates);
        let in_clause = predicates.filter_map(|predicate| match predicate {
            WherePredicate::Type(predicate) => {
                Some((spelling(&predicate.bounded_ty), &predicate.bounds))
            }
            _ => None,
        });
        let mut bounds = Vec::new();
        for (ty, list) in inline.chain(in_clause) {
            for bound in list {
                if let TypeParamBound::Trait(bound) = bound {
                    bounds.extend(
                        bound
                            .path
                            .segments
                            .last()
                            .map(|last| (ty.clone(), last.ident.clone())),
                    );
                }
            }
        }
        Self {
            name: item.ident.clone(),
            idents: types.chain(consts).collect(),
            bounds,
        }
    }

    pub fn is_generic(&self, ty: &Type) -> bool {
        !self.idents.is_empty()
            && words(ty.to_token_stream())
                .iter()
                .any(|word| word == "Self" || self.idents.contains(word))
    }

    /// Whether `ty` holds the type being derived, as a tree's `Vec<Self>` does.
    pub fn is_recursive(&self, ty: &Type) -> bool {
        let is_own = |leaf: &Type| match leaf {
            Type::Path(path) if path.qself.is_none() && path.path.segments.len() == 1 => path
                .path
                .segments
                .iter()
                .any(|last| last.ident == "Self" || last.ident == self.name),
            _ => false,
        };
        let within =
            |leaf: &Type| types::contents(leaf).is_some_and(|inner| self.is_recursive(inner));
        types::leaves(ty)
            .into_iter()
            .any(|leaf| is_own(leaf) || within(leaf))
    }

    /// Whether the type bounds `ty` by `Wire` or `Whole`.
    pub fn says_wire(&self, ty: &Type) -> bool {
        self.says(&spelling(ty), "Wire") || self.says(&spelling(ty), "Whole")
    }

    /// Whether the type bounds `ty` by `Equivalence`, and by nothing of ours.
    pub fn says_equivalence(&self, ty: &Type) -> bool {
        self.says(&spelling(ty), "Equivalence") && !self.says_wire(ty)
    }

    /// Whether `ty` is built from a type of which [`Self::says_equivalence`] holds.
    pub fn has_equivalent_argument(&self, ty: &Type) -> bool {
        let Type::Path(path) = types::element(ty) else {
            return false;
        };
        let arguments =
            path.path
                .segments
                .last()
                .into_iter()
                .flat_map(|last| match &last.arguments {
                    syn::PathArguments::AngleBracketed(list) => list.args.iter().collect(),
                    _ => Vec::new(),
                });
        arguments.into_iter().any(|argument| match argument {
            syn::GenericArgument::Type(ty) => types::leaves(ty)
                .into_iter()
                .any(|leaf| self.says_equivalence(leaf) || self.has_equivalent_argument(leaf)),
            _ => false,
        })
    }

    fn says(&self, ty: &str, name: &str) -> bool {
        self.bounds
            .iter()
            .any(|(bounded, bound)| bounded == ty && bound == name)
    }
}

/// A spelling for comparing types, in which `<C as Trait>::Rates` equals `C::Rates`.
fn spelling(ty: &Type) -> String {
    match types::bare(ty) {
        Type::Path(syn::TypePath {
            qself: Some(qself),
            path,
        }) => {
            format!(
                "{}::{}",
                spelling(&qself.ty),
                path.segments.last().to_token_stream()
            )
        }
        other => other.to_token_stream().to_string().replace(' ', ""),
    }
}

fn words(tokens: TokenStream) -> Vec<Ident> {
    let words_of = |token: TokenTree| match token {
        TokenTree::Ident(ident) => vec![ident],
        TokenTree::Group(group) => words(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(words_of).collect()
}

/// The tokens with the item's lifetimes made `'static`, for a constant that may name no parameter.
pub fn without_lifetimes(tokens: TokenStream, item: &DeriveInput) -> TokenStream {
    let mut after_tick = false;
    let replace = |token: TokenTree| {
        let is_lifetime = std::mem::replace(
            &mut after_tick,
            matches!(&token, TokenTree::Punct(p) if p.as_char() == '\'' && p.spacing() == Spacing::Joint),
        );
        match token {
            TokenTree::Ident(name)
                if is_lifetime
                    && item
                        .generics
                        .lifetimes()
                        .any(|param| param.lifetime.ident == name) =>
            {
                Ident::new("static", name.span()).into()
            }
            // `Self` would bring the lifetimes along.
            TokenTree::Ident(name) if name == "Self" => item.ident.clone().into(),
            TokenTree::Group(group) => {
                let mut copy =
                    Group::new(group.delimiter(), without_lifetimes(group.stream(), item));
                copy.set_span(group.span());
                copy.into()
            }
            other => other,
        }
    };
    tokens.into_iter().map(replace).collect()
}

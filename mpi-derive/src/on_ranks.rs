//! `#[test(ranks = [..])]`: a plain test for each number of ranks.
//!
//! ```text
//! #[mpi_derive_core::test(ranks = [1, 2])]     #[cfg(test)] fn totals(world: &SimpleCommunicator) { .. }
//! #[ignore]                                    #[test] #[ignore] fn totals_on_1_rank() { test(1, 60, ..) }
//! fn totals(world: &SimpleCommunicator) { .. } #[test] #[ignore] fn totals_on_2_ranks() { test(2, 60, ..) }
//! ```

use crate::emit::private;
use crate::errors::{Errors, near, suggest};
use crate::syntax::is_named;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::fmt::Display;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, FnArg, ItemFn, Lit, MetaNameValue, Path, ReturnType, Token, Type};

const RANKS: &str = "ranks";
const TIMEOUT: &str = "timeout";
const DERIVE_CRATE: &str = "derive_crate";
const DEFAULT_SECONDS: u32 = 60;
/// The attributes that the harness reads, which go on each test.
const FOR_HARNESS: [&str; 2] = ["ignore", SHOULD_PANIC];
const SHOULD_PANIC: &str = "should_panic";

const USAGE: &str = "write `#[mpi_derive_core::test(ranks = [1, 2, 5])]`";
const PARAMETER: &str =
    "a test on ranks takes the world and nothing else; write `(world: &SimpleCommunicator)`";

#[derive(Default)]
struct Arguments {
    ranks: Option<Vec<u16>>,
    seconds: Option<u32>,
    derive_crate: Option<Path>,
}

pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let arguments = Arguments::parse(arguments).map_err(|error| errors.push(error));
    let function = syn::parse2::<ItemFn>(item).map_err(|error| {
        let message =
            "this attribute goes on a function, as in `fn name(world: &SimpleCommunicator)`";
        errors.push(syn::Error::new(error.span(), message));
    });
    if let Ok(function) = &function {
        check_signature(function, &mut errors);
    }
    match (arguments, function) {
        (Ok(arguments), Ok(function)) if errors.count() == 0 => emit(arguments, function),
        _ => errors.into_tokens(),
    }
}

fn error(tokens: impl ToTokens, message: impl Display) -> syn::Error {
    syn::Error::new_spanned(tokens, message)
}

impl Arguments {
    fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let pairs = Punctuated::<MetaNameValue, Token![,]>::parse_terminated
            .parse2(tokens.clone())
            .map_err(|_| error(&tokens, USAGE))?;
        let mut all = Self::default();
        for MetaNameValue { path, value, .. } in &pairs {
            let word = path.to_token_stream().to_string();
            let is_repeated = match &*word {
                RANKS => all.ranks.replace(rank_counts(value)?).is_some(),
                TIMEOUT => {
                    let advice = "write a whole number of seconds from 1 on, as in `timeout = 60`";
                    all.seconds.replace(positive(value, advice)?).is_some()
                }
                DERIVE_CRATE => all.derive_crate.replace(quoted_path(value)?).is_some(),
                _ => {
                    let advice = suggest(&word, &[RANKS, TIMEOUT, DERIVE_CRATE]);
                    return Err(error(path, format!("unknown argument `{word}`; {advice}")));
                }
            };
            if is_repeated {
                return Err(error(path, format!("`{word}` is given twice; remove one")));
            }
        }
        match all.ranks {
            Some(_) => Ok(all),
            None => Err(syn::Error::new(
                Span::call_site(),
                format!("the numbers of ranks are missing; {USAGE}"),
            )),
        }
    }
}

fn rank_counts(value: &Expr) -> syn::Result<Vec<u16>> {
    let counts = match ungrouped(value) {
        Expr::Array(array) if !array.elems.is_empty() => &array.elems,
        _ => {
            return Err(error(
                value,
                "list the numbers of ranks, as in `ranks = [1, 2, 5]`",
            ));
        }
    };
    let mut all = Vec::new();
    for count in counts {
        let ranks = positive(count, "write a number of ranks from 1 to 65535, in digits")?;
        if all.contains(&ranks) {
            return Err(error(count, format!("{ranks} is listed twice; remove one")));
        }
        all.push(ranks);
    }
    Ok(all)
}

fn positive<N: TryFrom<u64>>(value: &Expr, advice: &str) -> syn::Result<N> {
    let number = match literal(value) {
        Some(Lit::Int(number)) => number.base10_parse::<u64>().ok(),
        _ => None,
    };
    let number = number.filter(|number| *number > 0);
    (number.and_then(|number| number.try_into().ok())).ok_or_else(|| error(value, advice))
}

fn quoted_path(value: &Expr) -> syn::Result<Path> {
    let path = match literal(value) {
        Some(Lit::Str(text)) => text.parse().ok(),
        _ => None,
    };
    path.ok_or_else(|| error(value, "write `derive_crate = \"path::to::the_crate\"`"))
}

fn literal(value: &Expr) -> Option<&Lit> {
    match ungrouped(value) {
        Expr::Lit(literal) => Some(&literal.lit),
        _ => None,
    }
}

/// What a `macro_rules!` passes on is in an invisible group.
fn ungrouped(value: &Expr) -> &Expr {
    match value {
        Expr::Group(group) => ungrouped(&group.expr),
        _ => value,
    }
}

/// The compiler checks the types, in a build of the tests.
fn check_signature(function: &ItemFn, errors: &mut Errors) {
    let signature = &function.sig;
    if let Some(word) = &signature.asyncness {
        errors.at(word, "a test on ranks can't be `async`; remove that");
    }
    if let Some(word) = &signature.unsafety {
        errors.at(word, "a test on ranks can't be `unsafe`; remove that");
    }
    if !signature.generics.params.is_empty() {
        errors.at(
            &signature.generics,
            "a test on ranks can't have generic parameters; remove them",
        );
    }
    let mut parameters = signature.inputs.iter();
    match parameters.next() {
        None => errors.push(syn::Error::new(
            signature.paren_token.span.join(),
            PARAMETER,
        )),
        Some(FnArg::Typed(world)) if is_shared_reference(&world.ty) => {}
        Some(FnArg::Typed(world)) => errors.at(&world.ty, PARAMETER),
        Some(receiver) => errors.at(receiver, PARAMETER),
    }
    parameters.for_each(|extra| errors.at(extra, PARAMETER));
    if let Some(test) = (function.attrs.iter()).find(|attribute| is_named(attribute, "test")) {
        errors.at(test, "this is a test already; remove `#[test]`");
    }
}

fn is_shared_reference(ty: &Type) -> bool {
    match ty {
        Type::Group(group) => is_shared_reference(&group.elem),
        Type::Reference(reference) => {
            let is_static = (reference.lifetime.as_ref()).is_some_and(|it| it.ident == "static");
            reference.mutability.is_none() && !is_static
        }
        _ => false,
    }
}

fn emit(arguments: Arguments, mut function: ItemFn) -> TokenStream {
    let private = private(arguments.derive_crate.as_ref());
    // The compiler has already applied any `cfg` and `cfg_attr`.
    let is_for_harness =
        |attribute: &mut Attribute| FOR_HARNESS.iter().any(|word| is_named(attribute, word));
    let for_harness = Vec::from_iter(function.attrs.extract_if(.., is_for_harness));
    let should_panic = (for_harness.iter()).any(|attribute| is_named(attribute, SHOULD_PANIC));

    // The types are checked once, in a constant, whose errors point at the user's own.
    let (name, signature) = (&function.sig.ident, &function.sig);
    let world = match signature.inputs.first() {
        Some(FnArg::Typed(world)) => world.ty.span(),
        _ => name.span(),
    };
    let world = format_ident!("world", span = Span::mixed_site().located_at(world));
    let returned = match &signature.output {
        ReturnType::Type(_, returned) => returned.span(),
        ReturnType::Default => name.span(),
    };
    let outcome = format_ident!("outcome", span = Span::mixed_site().located_at(returned));
    let body = format_ident!("__{}_on_ranks", name, span = near(name.span()));

    let seconds = arguments.seconds.unwrap_or(DEFAULT_SECONDS);
    let tests = arguments.ranks.into_iter().flatten().map(|ranks| {
        let plural = if ranks == 1 { "" } else { "s" };
        let test = format_ident!(
            "{}_on_{}_rank{}",
            name,
            ranks,
            plural,
            span = near(name.span())
        );
        let call = quote_spanned!(name.span()=> __test(#ranks, #seconds, #should_panic, #body));
        quote! {
            #[::core::prelude::v1::test]
            #(#for_harness)*
            fn #test() {
                use #private::test as __test;
                #call
            }
        }
    });
    quote! {
        #[cfg(test)]
        #function

        #[cfg(test)]
        #[allow(non_upper_case_globals)]
        const #body: #private::Body = |#world| {
            let #outcome = #name(#world);
            #private::Verdict::into_result(#outcome)
        };

        #(#tests)*
    }
}

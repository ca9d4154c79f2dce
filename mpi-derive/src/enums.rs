//! What `#[derive(Equivalence)]` says of an enum's variants.

use crate::ast::{Input, Variant, name_of};
use crate::emit::impl_header;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::Expr;

/// Tells an enum's shape what gives its bytes their meaning: the variants in order, and their discriminants.
pub fn declaring(input: &Input) -> TokenStream {
    let describe = |variant: &Variant| {
        let fields = &input.fields[variant.fields.clone()];
        let names = Vec::from_iter(fields.iter().map(|field| name_of(&field.member)));
        let equals = variant.discriminant.map_or("", |_| "=");
        format!("{}({}){equals}", variant.name, names.join(","))
    };
    let names = String::from_iter(input.variants.iter().map(describe));
    let written = (input.variants.iter()).filter_map(|variant| variant.discriminant);
    let values = written.map(|written| discriminant(input, written));
    quote!(.declaring(#names, &[#(#values as __mpi::primitive::u128),*]))
}

/// The impl of `WithoutData`, by which a file has a variant as its discriminant.
pub fn without_data(input: &Input) -> TokenStream {
    let (size, is_signed) = match repr_integer(input) {
        Some(integer) => {
            let is_signed = integer.to_string().starts_with('i');
            let size = quote!(__mpi::size_of::<__mpi::primitive::#integer>());
            (size, quote!(__mpi::Some(#is_signed)))
        }
        None if input.has_repr("C") => (
            quote!(__mpi::size_of::<__mpi::c_int>()),
            quote!(__mpi::Some(true)),
        ),
        None => (quote!(1), quote!(__mpi::None)),
    };
    let written = input.variants.iter().map(|variant| {
        let value = (variant.discriminant).map(|written| discriminant(input, written));
        value.map_or(
            quote!(__mpi::None),
            |value| quote!(__mpi::Some(#value as __mpi::primitive::i128)),
        )
    });
    let names = Vec::from_iter(input.variants.iter().map(|variant| variant.name));
    let places = Vec::from_iter(0..names.len());
    let header = impl_header(input, &quote!(WithoutData), &[]);
    quote! {
        #[automatically_derived]
        #header {
            const REPR_SIZE: __mpi::Index = #size;
            const IS_REPR_SIGNED: __mpi::Option<__mpi::Bool> = #is_signed;
            const WRITTEN: &'static [__mpi::Option<__mpi::primitive::i128>] = &[#(#written),*];

            fn place(&self) -> __mpi::Index {
                match *self { #(Self::#names {} => #places,)* }
            }

            fn at(__place: __mpi::Index) -> Self {
                match __place { #(#places => Self::#names {},)* _ => __mpi::no_variant() }
            }
        }
    }
}

/// The integer that `#[repr(...)]` names.
fn repr_integer(input: &Input) -> Option<Ident> {
    let word = (input.repr.iter()).find(|word| word.starts_with(['i', 'u']))?;
    Some(format_ident!("{word}"))
}

/// The value of a discriminant that is `written` out. A cast of the variant itself would not compile for an enum that
/// has data or a destructor.
fn discriminant(input: &Input, written: &Expr) -> TokenStream {
    let integer = repr_integer(input).unwrap_or_else(|| format_ident!("isize"));
    quote!(({
        let __value: __mpi::primitive::#integer = #written;
        __value
    }))
}

//! Emits the named views of `#[mpi(view(...))]`.

use crate::ast::{Input, name_of};
use crate::attr::View;
use crate::emit;
use proc_macro2::TokenStream;
use quote::quote;

/// The views' types, which go beside the struct, and their impls.
pub fn emit(input: &Input) -> (TokenStream, TokenStream) {
    let views = input.mpi.views.iter();
    views
        .map(|view| (definition(input, view), methods(input, view)))
        .unzip()
}

fn definition(input: &Input, view: &View) -> TokenStream {
    let (visibility, name) = (&input.item.vis, &view.name);
    let members: Vec<String> = view.members.iter().map(name_of).collect();
    let doc = format!(
        "The fields `{}` of `{}`, as an MPI buffer.",
        members.join("`, `"),
        input.item.ident
    );
    quote! {
        #[doc = #doc]
        #[derive(Clone, Copy, Debug)]
        #visibility struct #name;
    }
}

fn methods(input: &Input, view: &View) -> TokenStream {
    let (visibility, name, owner) = (&input.item.vis, &view.name, &input.item.ident);
    let (params, arguments, _) = input.item.generics.split_for_impl();
    let own_clause = emit::where_clause(input, &[]);
    let clause = emit::where_clause(input, &[quote!(#owner #arguments: __mpi::Wire)]);
    let mut generics = input.item.generics.clone();
    generics.params.insert(0, syn::parse_quote!('__values));
    let (method_params, _, _) = generics.split_for_impl();
    let index_of = |member| {
        input
            .fields
            .iter()
            .position(|field| name_of(&field.member) == name_of(member))
    };
    let indices = view.members.iter().filter_map(index_of);
    quote! {
        #[automatically_derived]
        unsafe impl #params __mpi::Selection<#owner #arguments> for #name #own_clause {
            const MEMBERS: &'static [__mpi::Index] = &[#(#indices),*];
        }

        impl #name {
            /// A send buffer of these fields of each value.
            #[must_use]
            #visibility fn of #method_params (__values: &'__values [#owner #arguments])
                -> __mpi::View<'__values, #owner #arguments> #clause
            {
                __mpi::View::selecting::<Self>(__values)
            }

            /// A receive buffer of these fields of each value. The other fields stay as they are.
            #[must_use]
            #visibility fn of_mut #method_params (__values: &'__values mut [#owner #arguments])
                -> __mpi::ViewMut<'__values, #owner #arguments> #clause
            {
                __mpi::ViewMut::selecting::<Self>(__values)
            }
        }
    }
}

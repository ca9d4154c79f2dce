//! Emits `#[derive(Equivalence)]`: a `Shape` for `Wire`, and the impls that follow from it.

use crate::ast::{Field, Input, name_of};
use crate::emit::{self, impl_header};
use crate::errors::{Errors, near};
use crate::generics::{Params, without_lifetimes};
use crate::{confirm, enums, types, valid, view};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{DeriveInput, Index, Type};

pub fn derive(item: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let mut input = Input::parse(item, &mut errors);
    valid::check_equivalence(&mut input, &mut errors);

    let mut describer = Describer {
        input: &input,
        params: Params::of(item),
        wire_bounds: Vec::new(),
        whole_bounds: Vec::new(),
        concrete_shapes: Vec::new(),
        checks: Vec::new(),
    };
    let shape = describer.shape();
    let impls = describer.impls(&shape);
    let (view_types, view_impls) = view::emit(&input);
    let without_data = (input.is_enum_without_data()).then(|| enums::without_data(&input));
    let impls = emit::scoped(&input, &quote!(#impls #without_data #view_impls));
    let errors = errors.into_tokens();
    quote!(#errors #view_types #impls)
}

/// Describes the fields, and collects the conditions under which the description holds.
struct Describer<'a> {
    input: &'a Input<'a>,
    params: Params,
    /// For the layout to be known.
    wire_bounds: Vec<TokenStream>,
    /// For the generic fields to leave nothing out.
    whole_bounds: Vec<TokenStream>,
    /// The shapes of the concrete fields, which must leave nothing out either.
    concrete_shapes: Vec<TokenStream>,
    checks: Vec<TokenStream>,
}

impl Describer<'_> {
    fn shape(&mut self) -> TokenStream {
        let input = self.input;
        let fields = input.fields.iter().filter(|field| !field.broken);
        if input.is_enum_without_data() {
            let declaring = enums::declaring(input);
            quote!(__mpi::Shape::discriminant::<Self>() #declaring)
        } else if input.is_enum() {
            let shapes = fields.map(|field| self.field(field));
            let declaring = enums::declaring(input);
            quote!(__mpi::Shape::variants::<Self>(&[#(#shapes),*]) #declaring)
        } else {
            let members = fields.map(|field| {
                let (member, name, shape) =
                    (&field.member, name_of(&field.member), self.field(field));
                quote!(__mpi::Member::new(#name, __mpi::offset_of!(Self, #member), #shape))
            });
            let shape = quote!(__mpi::Shape::structure::<Self>(&[#(#members),*]));
            match &input.mpi.bytes {
                Some(word) => {
                    quote_spanned!(near(word.span())=> __mpi::Shape::as_bytes(#shape))
                }
                None => shape,
            }
        }
    }

    fn field(&mut self, field: &Field) -> TokenStream {
        let ty = field.ty;
        let with_integer = quote!(.with_integer(__mpi::Probe::<#ty>::IS_EQ));
        if field.mpi.skip.is_some() {
            quote!(__mpi::Shape::skipped::<#ty>())
        } else if field.mpi.pod.is_some() {
            let element = types::element(ty);
            self.bound_if_generic(element, &quote!(__mpi::Pod));
            quote!(__mpi::Shape::pod::<#ty>() #with_integer)
        } else if let Some(word) = &field.mpi.unsafe_bytes {
            self.bound_if_generic(ty, &quote!(__mpi::Copy));
            emit::vouched_for(word, &quote!(__mpi::Shape::bytes::<#ty>() #with_integer))
        } else {
            self.composite(ty)
        }
    }

    /// Takes arrays and tuples apart here, as they are not `Wire` when their contents only have
    /// rsmpi's `Equivalence`.
    fn composite(&mut self, ty: &Type) -> TokenStream {
        match types::bare(ty) {
            _ if self.is_numbers(ty) => self.leaf(ty),
            Type::Array(array) => {
                let element = self.composite(&array.elem);
                quote!(__mpi::Shape::array::<#ty>(&#element))
            }
            Type::Tuple(tuple) => {
                let members = tuple.elems.iter().enumerate().map(|(position, part)| {
                    let (index, name, shape) = (
                        Index::from(position),
                        position.to_string(),
                        self.composite(part),
                    );
                    quote!(__mpi::Member::new(#name, __mpi::offset_of!(#ty, #index), #shape))
                });
                quote!(__mpi::Shape::structure::<#ty>(&[#(#members),*]))
            }
            leaf => self.leaf(leaf),
        }
    }

    fn leaf(&mut self, ty: &Type) -> TokenStream {
        if types::is_phantom(ty) {
            return quote!(__mpi::Shape::whole::<#ty>());
        }
        let is_generic = self.params.is_generic(ty);
        if is_generic {
            self.checks
                .push(quote!(__mpi::Probe::<#ty>::STORAGE.check::<#ty>();));
        }
        if self.input.mpi.bytes.is_some() {
            self.bound_if_generic(ty, &quote!(__mpi::Whole));
            return quote!(__mpi::Shape::in_bytes::<#ty>());
        }
        let probe = quote!(__mpi::Probe::<#ty>::SOURCE);
        if !is_generic {
            let shape = if self.input.is_enum() {
                quote!(#probe.whole::<#ty, _>())
            } else if self.is_numbers(ty) {
                quote!(<#ty as __mpi::Wire>::__SHAPE)
            } else {
                quote!(#probe.shape::<#ty, _>())
            };
            self.concrete_shapes.push(shape.clone());
            shape
        } else if self.is_equivalent(ty) {
            quote!(__mpi::Rsmpi.shape::<#ty, _>())
        } else if self.input.is_enum() {
            self.wire_bounds.push(quote!(#ty: __mpi::Whole));
            quote!(__mpi::Shape::whole::<#ty>())
        } else if self.params.has_equivalent_argument(ty)
            && !self.params.says_wire(ty)
            && wrapped(ty).is_none()
        {
            self.wire_bounds.push(quote!(#ty: __mpi::Part));
            self.whole_bounds.push(quote!(#ty: __mpi::Equivalence));
            quote!(#probe.part::<#ty>())
        } else {
            self.wire_bounds.push(quote!(#ty: __mpi::Wire));
            self.whole_bounds.push(quote!(#ty: __mpi::Whole));
            quote!(<#ty as __mpi::Wire>::__SHAPE)
        }
    }

    /// Whether `ty` is spelt as a number or an array of them. Such a field compiles faster without a probe,
    /// but gets all the checks of any other, as `f64` can be an alias of a partial type.
    fn is_numbers(&self, ty: &Type) -> bool {
        types::is_number(types::element(ty)) && !self.params.is_generic(ty)
    }

    /// Whether the type's own `Equivalence` bounds are enough to describe `ty`.
    fn is_equivalent(&self, ty: &Type) -> bool {
        self.params.says_equivalence(ty)
            || wrapped(ty).is_some_and(|inner| self.is_equivalent(inner))
    }

    fn bound_if_generic(&mut self, ty: &Type, bound: &TokenStream) {
        if self.params.is_generic(ty) {
            self.wire_bounds.push(quote!(#ty: #bound));
        }
    }

    fn impls(&self, shape: &TokenStream) -> TokenStream {
        let input = self.input;
        let (confirmation, checks) = (confirm::fields(input), &self.checks);
        let wire = impl_header(input, &quote!(Wire), &self.wire_bounds);
        // A partial type gets these impls too, under a false condition whose error has our advice.
        // The binder keeps that condition from failing the definition itself.
        let equivalence = impl_header(
            input,
            &quote!(Equivalence),
            &[quote!(for<'__x> Self: __mpi::Whole)],
        );
        let skips = input
            .fields
            .iter()
            .any(|field| field.mpi.skip.is_some() && !field.broken);
        let whole = self.whole_impl(skips);
        let part = skips.then(|| self.part_impl());
        quote! {
            #[automatically_derived]
            unsafe #wire {
                const __SHAPE: __mpi::Shape = { #confirmation #(#checks)* #shape };
            }
            #whole
            #part
            #[automatically_derived]
            unsafe #equivalence {
                type Out = __mpi::DatatypeRef<'static>;
                #[inline]
                fn equivalent_datatype() -> __mpi::DatatypeRef<'static> {
                    __mpi::datatype::<Self>()
                }
            }
        }
    }

    fn part_impl(&self) -> TokenStream {
        let part = impl_header(self.input, &quote!(Part), &self.wire_bounds);
        quote! {
            #[automatically_derived]
            unsafe #part {
                const SHAPE: __mpi::Shape = <Self as __mpi::Wire>::__SHAPE;
            }
        }
    }

    /// Only the compiler knows whether a concrete field's type is partial, so we ask it.
    fn whole_impl(&self, skips: bool) -> TokenStream {
        let item = self.input.item;
        let shapes = &self.concrete_shapes;
        let shapes = if item.generics.params.is_empty() {
            quote!(<Self as __mpi::Wire>::__SHAPE)
        } else {
            without_lifetimes(quote!(#(#shapes),*), item)
        };
        let concrete = quote!(for<'__x> __mpi::Fact<{ !#skips && __mpi::Shape::all_whole(&[#shapes]) }>: __mpi::NothingSkippedIn<Self>);
        let bounds = [&self.wire_bounds[..], &self.whole_bounds, &[concrete]].concat();
        let whole = impl_header(self.input, &quote!(Whole), &bounds);
        quote! {
            #[automatically_derived]
            unsafe #whole {}
        }
    }
}

/// The contents of a standard wrapper that the library can describe around a foreign type.
fn wrapped(ty: &Type) -> Option<&Type> {
    types::argument(ty, &["MaybeUninit", "Option", "Range", "Wrapping"], 0).map(types::element)
}

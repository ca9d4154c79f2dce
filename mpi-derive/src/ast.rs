//! The model that both derives work from.

use crate::attr::{self, Mpi, Place};
use crate::errors::{Errors, near};
use std::ops::Range;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Expr, Fields, Ident, Index, Member, Type};

pub struct Input<'a> {
    pub item: &'a DeriveInput,
    pub mpi: Mpi,
    /// The words inside `#[repr(...)]`.
    pub repr: Vec<String>,
    /// A struct's fields, or those of all the variants of an enum.
    pub fields: Vec<Field<'a>>,
    /// Empty unless the type is an enum.
    pub variants: Vec<Variant<'a>>,
}

pub struct Variant<'a> {
    pub name: &'a Ident,
    pub attrs: &'a [Attribute],
    pub discriminant: Option<&'a Expr>,
    /// The places of the variant's fields in [`Input::fields`].
    pub fields: Range<usize>,
}

pub struct Field<'a> {
    pub member: Member,
    pub ty: &'a Type,
    pub attrs: &'a [Attribute],
    pub mpi: Mpi,
    /// An error was reported for this field. It is left out of what we emit, so that the error
    /// stays the only one.
    pub broken: bool,
}

impl<'a> Input<'a> {
    pub fn parse(item: &'a DeriveInput, errors: &mut Errors) -> Self {
        let mpi = Mpi::parse(&item.attrs, Place::of(item), errors);
        let mut variants = Vec::new();
        let fields = match &item.data {
            Data::Struct(data) => parse_fields(&data.fields, Place::Field, errors),
            Data::Enum(data) => {
                let mut fields = Vec::new();
                for variant in &data.variants {
                    Mpi::parse(&variant.attrs, Place::Variant, errors);
                    let first = fields.len();
                    fields.extend(parse_fields(&variant.fields, Place::VariantField, errors));
                    variants.push(Variant {
                        name: &variant.ident,
                        attrs: &variant.attrs,
                        discriminant: variant.discriminant.as_ref().map(|(_, value)| value),
                        fields: first..fields.len(),
                    });
                }
                fields
            }
            Data::Union(data) => {
                errors.at(
                    data.union_token,
                    "a union does not say which of its fields holds a value; use an enum, or make \
                     the union `bytemuck::Pod` and put it in a `#[mpi(pod)]` field",
                );
                Vec::new()
            }
        };
        let repr = attr::words_of(&item.attrs, "repr");
        Self {
            item,
            mpi,
            repr,
            fields,
            variants,
        }
    }

    pub fn is_union(&self) -> bool {
        matches!(self.item.data, Data::Union(_))
    }

    pub fn is_enum(&self) -> bool {
        matches!(self.item.data, Data::Enum(_))
    }

    pub fn is_enum_without_data(&self) -> bool {
        self.is_enum() && self.fields.is_empty()
    }

    pub fn has_repr(&self, word: &str) -> bool {
        self.repr.iter().any(|repr| repr == word)
    }

    /// Whether serde leaves `field` out, on its way to or from another rank.
    pub fn serde_skips(&self, field: &Field) -> bool {
        let says = |attrs: &[Attribute], wanted: &[&str]| {
            let words = attr::words_of(attrs, "serde");
            words.iter().any(|word| wanted.contains(&word.as_str()))
        };
        // A type that is converted for serde does not have its own fields read.
        let converts = |words: &[&str]| says(&self.item.attrs, words);
        (says(field.attrs, &["skip", "skip_serializing"]) && !converts(&["into"]))
            || (says(field.attrs, &["skip", "skip_deserializing"])
                && !converts(&["from", "try_from"]))
    }
}

/// A field's name as users read it: `type` for `r#type`, `0` in a tuple struct.
pub fn name_of(member: &Member) -> String {
    match member {
        Member::Named(ident) => ident.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

fn parse_fields<'a>(fields: &'a Fields, place: Place, errors: &mut Errors) -> Vec<Field<'a>> {
    let parse = |(field, index): (&'a syn::Field, u32)| {
        let before = errors.count();
        let mpi = Mpi::parse(&field.attrs, place, errors);
        let member = match &field.ident {
            Some(ident) => Member::Named(ident.clone()),
            None => Member::Unnamed(Index {
                index,
                span: near(field.ty.span()),
            }),
        };
        Field {
            member,
            ty: &field.ty,
            attrs: &field.attrs,
            mpi,
            broken: errors.count() > before,
        }
    };
    fields.iter().zip(0..).map(parse).collect()
}

//! What the spelling of a type tells us.
//!
//! A name may be an alias or be shadowed, so a guess made here only chooses which trait the
//! library asks for. A wrong guess can fail to compile; it never changes a result.

use syn::{GenericArgument, PathArguments, Type};

/// The type without parentheses, or the invisible ones of a `macro_rules!` fragment.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

/// The element of an array of any depth, or else the type itself.
pub fn element(ty: &Type) -> &Type {
    match bare(ty) {
        Type::Array(array) => element(&array.elem),
        other => other,
    }
}

/// The types inside arrays and tuples of any depth.
pub fn leaves(ty: &Type) -> Vec<&Type> {
    match element(ty) {
        Type::Tuple(tuple) => tuple.elems.iter().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

/// The type argument at `position`, if the type's path ends in one of `names`.
pub fn argument<'a>(ty: &'a Type, names: &[&str], position: usize) -> Option<&'a Type> {
    let Type::Path(path) = bare(ty) else {
        return None;
    };
    let last = path.path.segments.last()?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    match arguments.args.iter().nth(position)? {
        GenericArgument::Type(ty) if names.iter().any(|name| last.ident == name) => Some(ty),
        _ => None,
    }
}

/// What a container that the rules reach into holds.
pub fn contents(ty: &Type) -> Option<&Type> {
    match bare(ty) {
        Type::Array(array) => Some(&array.elem),
        _ => sequence_element(ty)
            .or_else(|| argument(ty, &["Option"], 0))
            .or_else(|| argument(ty, &["HashMap", "BTreeMap"], 1)),
    }
}

/// The types inside tuples and the containers that [`contents`] knows, at any depth.
pub fn innermost(ty: &Type) -> Vec<&Type> {
    let of_leaf = |leaf| contents(leaf).map_or(vec![leaf], innermost);
    leaves(ty).into_iter().flat_map(of_leaf).collect()
}

/// The element of a `Vec` or a boxed slice.
fn sequence_element(ty: &Type) -> Option<&Type> {
    match argument(ty, &["Box"], 0).map(bare) {
        Some(Type::Slice(slice)) => Some(&slice.elem),
        _ => argument(ty, &["Vec"], 0),
    }
}

/// Whether the type has no map or `Option` in it, but only arrays, tuples and sequences.
pub fn has_only_sequences(ty: &Type) -> bool {
    leaves(ty)
        .into_iter()
        .all(|leaf| sequence_element(leaf).map_or(contents(leaf).is_none(), has_only_sequences))
}

pub fn is_number(ty: &Type) -> bool {
    const NUMBERS: [&str; 14] = [
        "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64",
        "u128", "usize",
    ];
    matches!(bare(ty), Type::Path(path) if NUMBERS.iter().any(|name| path.path.is_ident(name)))
}

pub fn is_option(ty: &Type) -> bool {
    argument(ty, &["Option"], 0).is_some()
}

pub fn is_phantom(ty: &Type) -> bool {
    argument(ty, &["PhantomData"], 0).is_some()
}

pub fn is_pointer(ty: &Type) -> bool {
    matches!(
        bare(ty),
        Type::Reference(_) | Type::Ptr(_) | Type::BareFn(_)
    )
}

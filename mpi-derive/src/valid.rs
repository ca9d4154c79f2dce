//! The checks that span several attributes or fields.

use crate::ast::{Field, Input, name_of};
use crate::errors::{Errors, suggest};
use crate::rule::{self, Rule, Stated};
use crate::syntax::is_named;
use crate::types;
use syn::{Data, Type};

pub fn check_equivalence(input: &mut Input, errors: &mut Errors) {
    check_inhabited(input, errors);
    check_views(input, errors);
    let bytes = input.mpi.bytes.is_some();
    for field in input.fields.iter_mut().filter(|field| !field.broken) {
        let before = errors.count();
        match &field.mpi.skip {
            Some(skip) if bytes => errors.at(
                skip,
                "`#[mpi(bytes)]` sends every byte of the struct, so no field can be skipped; \
                 remove `bytes` or `skip`",
            ),
            Some(_) => {}
            None => check_no_pointer(field.ty, errors),
        }
        field.broken = errors.count() > before;
    }
}

fn check_inhabited(input: &Input, errors: &mut Errors) {
    if matches!(&input.item.data, Data::Enum(data) if data.variants.is_empty()) {
        errors.at(
            &input.item.ident,
            "an enum without variants has no value to send; add a variant",
        );
    }
}

fn check_no_pointer(ty: &Type, errors: &mut Errors) {
    for pointer in types::leaves(ty)
        .into_iter()
        .filter(|leaf| types::is_pointer(leaf))
    {
        errors.at(
            pointer,
            "an address means nothing on another rank; own the data and use `all_reduce_deep`, \
             `all_merge` or `migrate`, or keep this field on its rank with `#[mpi(skip)]`",
        );
    }
}

fn check_views(input: &mut Input, errors: &mut Errors) {
    let names: Vec<String> = input
        .fields
        .iter()
        .map(|field| name_of(&field.member))
        .collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let mut views = Vec::new();
    input.mpi.views.retain(|view| {
        let is_new = !views.contains(&view.name);
        if !is_new {
            errors.at(
                &view.name,
                format!("duplicate view `{}`; rename or remove one", view.name),
            );
        }
        views.push(view.name.clone());
        is_new
    });
    for view in &input.mpi.views {
        if view.members.is_empty() {
            errors.at(
                &view.name,
                format!(
                    "this view is empty; list its fields: `{}(field, ...)`",
                    view.name
                ),
            );
        }
        for (position, member) in view.members.iter().enumerate() {
            let name = name_of(member);
            let problem = match names.iter().position(|known| *known == name) {
                None => format!(
                    "`{}` has no field `{name}`; {}",
                    input.item.ident,
                    suggest(&name, &names)
                ),
                Some(index) if input.fields[index].mpi.skip.is_some() => {
                    format!(
                        "`{name}` has `#[mpi(skip)]`, so it has no datatype; remove it from the view, or remove `skip`"
                    )
                }
                Some(_)
                    if view.members[..position]
                        .iter()
                        .any(|earlier| name_of(earlier) == name) =>
                {
                    format!("`{name}` is in this view twice; remove one")
                }
                Some(_) => continue,
            };
            errors.at(member, problem);
        }
    }
}

/// Checks an enum, whose only rule is a `with` on the type.
pub fn check_enum_rules(input: &Input, on_type: &Stated, errors: &mut Errors) {
    let Data::Enum(data) = &input.item.data else {
        return;
    };
    let advice = "an enum has no fields to combine one by one; put `#[reduce(with = path)]` on it, \
                  naming a `fn(&mut Self, &Self)`";
    match on_type {
        Stated::Nothing => return errors.at(&input.item.ident, advice),
        Stated::Rule(word, rule) if !matches!(rule, Rule::With { .. }) => {
            return errors.at(word, advice);
        }
        _ => {}
    }
    let on_variants = data.variants.iter().flat_map(|variant| &variant.attrs);
    let on_fields = input.fields.iter().flat_map(|field| field.attrs);
    for attr in on_variants
        .chain(on_fields)
        .filter(|attr| is_named(attr, "reduce"))
    {
        errors.at(
            attr,
            "the enum's `with` function combines whole values; remove this attribute",
        );
    }
}

/// The rule of a struct's field. `None` if there is an error, or the struct's `with` covers it.
pub fn field_rule(field: &Field, on_type: &Stated, errors: &mut Errors) -> Option<Rule> {
    let rule = match (rule::parse(field.attrs, errors), on_type) {
        (Stated::Broken, _) => return None,
        (Stated::Rule(_, Rule::Skip), _) => Rule::Skip,
        (Stated::Rule(word, _), _) if field.mpi.skip.is_some() => {
            errors.at(
                &word,
                format!(
                    "`#[mpi(skip)]` also leaves this field out of reductions; remove it or `{word}`"
                ),
            );
            return None;
        }
        (Stated::Rule(word, _), Stated::Rule(_, Rule::With { .. })) => {
            errors.at(&word, format!("the struct's `with` function combines whole values, so `{word}` would be ignored; remove one of them"));
            return None;
        }
        (Stated::Rule(_, rule), _) => rule,
        (Stated::Nothing, _) if field.mpi.skip.is_some() => Rule::Skip,
        (Stated::Nothing, _) if field.broken => return None,
        (Stated::Nothing, Stated::Broken | Stated::Rule(_, Rule::With { .. })) => return None,
        (Stated::Nothing, Stated::Rule(_, rule)) => rule.clone(),
        (Stated::Nothing, Stated::Nothing) => Rule::Nested,
    };
    check_order(field.ty, &rule, errors).then_some(rule)
}

/// `min` of a tuple could be elementwise or lexicographic, and either would surprise someone.
fn check_order(ty: &Type, rule: &Rule, errors: &mut Errors) -> bool {
    match (rule, types::bare(ty), types::contents(ty)) {
        (Rule::Trait("min" | "max"), _, Some(inner)) => check_order(inner, rule, errors),
        (Rule::Trait("min" | "max"), Type::Tuple(tuple), _) if !tuple.elems.is_empty() => {
            errors.at(
                tuple,
                "`min` and `max` are ambiguous on a tuple; use `ArgMin` or `ArgMax` for a value \
                 with its index, or `(Min<A>, Min<B>)` with `nested` to compare each part",
            );
            false
        }
        _ => true,
    }
}

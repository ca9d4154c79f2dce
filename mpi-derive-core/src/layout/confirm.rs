//! How generated code has the compiler confirm the fields of a type, in code that never runs.

/// Only `Seen` itself has this trait. No other crate can name the trait, and so none can implement it.
#[diagnostic::on_unimplemented(
    message = "this field is a `{Self}`, but the derive has seen a `{Seen}`",
    label = "an attribute macro below the derive has changed this type",
    note = "move that attribute above `#[derive(...)]`"
)]
pub trait Is<Seen: ?Sized> {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> Is<T> for T {}

/// Fails to compile unless the `field` has the type that the derive has `Seen`.
pub fn has_type<Seen: ?Sized, Found: Is<Seen> + ?Sized>(_field: *mut Found) {}

/// Stands for a field's value in a struct expression, which only compiles if it lists every field.
pub fn any_value<T>() -> T {
    unreachable!("the derive only has this call type-checked")
}

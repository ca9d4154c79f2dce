//! For the test that soundness does not rest on what a derive sees.

use proc_macro::TokenStream;

/// Adds `#[repr(packed)]`, which a derive above this attribute never sees.
#[proc_macro_attribute]
pub fn pack(_: TokenStream, item: TokenStream) -> TokenStream {
    let repr = "#[repr(C, packed)]".parse().expect("an attribute");
    TokenStream::from_iter([repr, item])
}

/// Replaces the item by the attribute's argument, which a derive above this attribute never sees.
#[proc_macro_attribute]
pub fn replace(new: TokenStream, _: TokenStream) -> TokenStream {
    new
}

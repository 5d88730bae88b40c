//! The macros of `shapewise`. Use them through that crate, which documents them.
//!
//! They reject only what syntax shows. The shape rules are traits in `shapewise`, and the
//! expansions are calls whose spans put a broken rule on the user's own tokens.
#![forbid(unsafe_code)]

mod axes;
mod depth;
mod emit;
#[cfg(test)]
#[path = "../tests/unit/fuzzing.rs"]
mod fuzzing;
mod manifest;
mod module;
mod shape;
mod tensor;

use emit::Root;
use proc_macro::TokenStream;

/// The implementation of `shapewise::axes!`.
#[proc_macro]
pub fn axes(input: TokenStream) -> TokenStream {
    let (root, input) = Root::split(input.into());
    axes::expand(&root, input).into()
}

/// The implementation of `shapewise::Tensor!`.
#[proc_macro]
pub fn tensor_type(input: TokenStream) -> TokenStream {
    let (root, input) = Root::split(input.into());
    shape::expand_type(&root, input).into()
}

/// The implementation of `shapewise::tensor!`.
#[proc_macro]
pub fn tensor(input: TokenStream) -> TokenStream {
    let (root, input) = Root::split(input.into());
    tensor::expand(&root, input).into()
}

/// Implements `Module` for a struct or an enum, by walking its fields.
#[proc_macro_derive(Module, attributes(module))]
pub fn module(input: TokenStream) -> TokenStream {
    module::expand(&syn::parse_macro_input!(input)).into()
}

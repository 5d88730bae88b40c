//! The macros of `shapewise`. Use them through that crate, which documents them.
//!
//! They reject only what syntax shows. The shape rules are traits in `shapewise`, and the
//! expansions are calls whose spans put a broken rule on the user's own tokens.
#![forbid(unsafe_code)]

mod axes;
mod depth;
mod editor;
mod emit;
#[cfg(test)]
#[path = "../tests/unit/fuzzing.rs"]
mod fuzzing;
mod manifest;
mod module;
mod shape;
mod tensor;

use editor::Host;
use emit::Root;
use proc_macro::TokenStream;

/// The implementation of `shapewise::axes!`.
#[proc_macro]
pub fn axes(input: TokenStream) -> TokenStream {
    expand(input, axes::expand)
}

/// The implementation of `shapewise::Tensor!`.
#[proc_macro]
pub fn tensor_type(input: TokenStream) -> TokenStream {
    expand(input, shape::expand_type)
}

/// The implementation of `shapewise::tensor!`.
#[proc_macro]
pub fn tensor(input: TokenStream) -> TokenStream {
    expand(input, |root, input| tensor::expand(root, input, Host::current()))
}

/// Takes `{ items for the compiler } { items for an editor }`, and expands to one of the two.
#[proc_macro]
pub fn by_host(input: TokenStream) -> TokenStream {
    Host::current().choose(input.into()).into()
}

/// Runs a macro whose first token is the `$crate` of `shapewise`.
fn expand(
    input: TokenStream,
    with: fn(&Root, proc_macro2::TokenStream) -> proc_macro2::TokenStream,
) -> TokenStream {
    let expand = |input| {
        let (root, input) = Root::split(input);
        with(&root, input)
    };
    Host::current().expand(input.into(), expand).into()
}

/// Implements `Module` for a struct or an enum, by walking its fields.
#[proc_macro_derive(Module, attributes(module))]
pub fn module(input: TokenStream) -> TokenStream {
    module::expand(&syn::parse_macro_input!(input)).into()
}

//! Marks the tests that need a GPU.
//!
//! A running test can only pass or fail, so whether to skip one has to be settled when it is compiled.

use proc_macro::{TokenStream, TokenTree};

/// As `#[test]`, but the test is ignored unless `SHAPEWISE_TEST_DEVICE` names a GPU when it is compiled. A test
/// with an `#[ignore]` of its own below this attribute keeps that.
#[proc_macro_attribute]
pub fn test(_: TokenStream, function: TokenStream) -> TokenStream {
    let has_gpu = std::env::var("SHAPEWISE_TEST_DEVICE").is_ok_and(|name| name != "cpu");
    let is_ignored = function.clone().into_iter().any(|token| match token {
        TokenTree::Group(group) => {
            matches!(group.stream().into_iter().next(), Some(TokenTree::Ident(name)) if name.to_string() == "ignore")
        }
        _ => false,
    });
    let ignore = if has_gpu || is_ignored {
        ""
    } else {
        r#"#[ignore = "needs a GPU, and SHAPEWISE_TEST_DEVICE=cuda"]"#
    };
    // Cargo sees the variable that `option_env!` reads, and compiles the tests again when it changes.
    let prefix = format!(
        r#"const _: Option<&str> = option_env!("SHAPEWISE_TEST_DEVICE"); #[::core::prelude::v1::test] {ignore}"#
    );
    prefix.parse::<TokenStream>().expect("the prefix is Rust").into_iter().chain(function).collect()
}

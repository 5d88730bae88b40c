//! Pieces that several expansions share.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use std::fmt::Display;

/// The highest rank of a tensor.
pub const MAX_RANK: usize = 8;

/// The `$crate` of `shapewise`, which is right even where a user has renamed the dependency.
pub struct Root(Option<TokenTree>);

impl Root {
    /// Takes the token that the `macro_rules!` wrappers put first.
    pub fn split(input: TokenStream) -> (Self, TokenStream) {
        let mut tokens = input.into_iter();
        (Self(tokens.next()), tokens.collect())
    }

    /// Brings [`support`] and the probes into the enclosing block.
    pub fn import(&self) -> TokenStream {
        quote! {
            #[allow(unused_imports)]
            use #self::__private::scope::*;
        }
    }
}

impl ToTokens for Root {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.0.to_tokens(tokens);
    }
}

/// The runtime's support module. Unlike `$crate`, this name can carry the user's span.
pub fn support(span: Span) -> Ident {
    Ident::new("__shapewise", span)
}

/// A span at the user's tokens that counts as the macro's own, so that lints stay quiet.
pub fn own(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// A variable that the user's code cannot see.
pub fn local(name: &str, span: Span) -> Ident {
    // The prefix keeps a user's constant from turning the binding into a pattern.
    Ident::new(&format!("shapewise_{name}"), own(span))
}

/// A variable that rustc may blame for a broken rule. With a span of the macro's own it would underline the whole call.
pub fn blamed(name: &str, span: Span) -> Ident {
    Ident::new(&format!("shapewise_{name}"), span)
}

/// The place of the last token.
pub fn last_span(tokens: impl ToTokens) -> Span {
    tokens.into_token_stream().into_iter().last().map_or_else(Span::call_site, |token| token.span())
}

/// Evaluates `scrutinee` once, and then `arms`. A method call may follow it, and errors about its value land on `span`.
pub fn matched(scrutinee: impl ToTokens, arms: impl ToTokens, span: Span) -> TokenStream {
    let (rt, inner) = (support(span), quote_spanned!(own(span)=> match (#scrutinee) { #arms }));
    quote_spanned!(span=> #rt::value(#inner))
}

/// Wraps code so that a method call may follow it.
pub fn parenthesized(code: impl ToTokens, span: Span) -> TokenStream {
    quote_spanned!(own(span)=> (#code))
}

/// Spells out a typenum integer, since typenum's own table has gaps.
pub fn unsigned(n: usize) -> TokenStream {
    let rt = support(Span::call_site());
    if n == 0 {
        return quote!(#rt::UTerm);
    }
    let high = unsigned(n / 2);
    let bit = if n % 2 == 1 { quote!(B1) } else { quote!(B0) };
    quote!(#rt::UInt<#high, #rt::#bit>)
}

/// An error with its fix and its entry of the error index on further lines, set out as rustc sets out its own.
pub fn mistake(entry: &str, span: Span, headline: impl Display, fix: impl Display) -> syn::Error {
    syn::Error::new(span, format!("{headline}\nhelp: {fix}\nerror index: {entry}"))
}

/// Reports only the first message, so that the result is one expression or type.
pub fn report(error: syn::Error) -> TokenStream {
    let Some(first) = error.into_iter().next() else { return TokenStream::new() };
    match first.to_string() {
        text if text.contains("\nerror index: ") => first.into_compile_error(),
        text => syn::Error::new(first.span(), text + "\nerror index: macro-syntax").into_compile_error(),
    }
}

/// Tokens as a user would have typed them, for messages.
pub fn spelling(tokens: impl ToTokens) -> String {
    tokens.to_token_stream().to_string().replace(' ', "")
}

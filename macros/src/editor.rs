//! What differs when rust-analyzer, and not the compiler, runs the macros.
//!
//! The compiler needs generated code to carry the user's spans, so that errors land on the user's tokens. An editor
//! goes the other way, from a token to all the code that has its span, and would show every helper in a hover. It takes
//! its errors from the compiler, so its expansions can be plainer, and must accept lines that are half written.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use std::collections::HashSet;
use std::sync::LazyLock;

/// Who reads an expansion.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Host {
    #[default]
    Compiler,
    Editor,
}

impl Host {
    /// rust-analyzer loads macros into a server program that is named after it.
    pub fn current() -> Self {
        static IS_EDITOR: LazyLock<bool> = LazyLock::new(|| {
            let program = std::env::current_exe().unwrap_or_default();
            program.file_name().is_some_and(|name| name.to_string_lossy().contains("rust-analyzer"))
        });
        if *IS_EDITOR { Self::Editor } else { Self::Compiler }
    }

    /// Expands `input`. For an editor, only the user's own tokens then keep their places.
    pub fn expand(self, input: TokenStream, expand: impl FnOnce(TokenStream) -> TokenStream) -> TokenStream {
        if self == Self::Compiler {
            return expand(input);
        }
        let mut written = HashSet::new();
        collect(input.clone(), &mut written);
        detach(expand(input), &written)
    }

    /// Of `{ for the compiler } { for an editor }`, the tokens that are meant for this host.
    pub fn choose(self, input: TokenStream) -> TokenStream {
        match input.into_iter().nth(usize::from(self == Self::Editor)) {
            Some(TokenTree::Group(group)) => group.stream(),
            _ => TokenStream::new(),
        }
    }
}

/// A span that no token of the user's has, with the hygiene of `span`.
pub fn nowhere(span: Span) -> Span {
    span.located_at(Span::call_site())
}

/// A token's text and place. Spans cannot be compared, but they can be printed.
fn identity(token: &TokenTree) -> String {
    match token {
        TokenTree::Group(group) => format!("{:?} {:?}", group.delimiter(), group.span()),
        _ => format!("{token} {:?}", token.span()),
    }
}

fn collect(tokens: TokenStream, written: &mut HashSet<String>) {
    for token in tokens {
        written.insert(identity(&token));
        if let TokenTree::Group(group) = token {
            collect(group.stream(), written);
        }
    }
}

fn detach(tokens: TokenStream, written: &HashSet<String>) -> TokenStream {
    let placed = |mut token: TokenTree| {
        let span = if written.contains(&identity(&token)) { token.span() } else { nowhere(token.span()) };
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), detach(group.stream(), written)).into();
        }
        token.set_span(span);
        token
    };
    tokens.into_iter().map(placed).collect()
}

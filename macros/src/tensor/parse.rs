//! Reads the body of `tensor!`.
//!
//! Its grammar is Rust's, but for shapes: `let y: [B, T] = e` and `[B, T; i64] = e`. Each is marked as a macro
//! call first, which Rust allows as a type and as an expression, so that syn can parse all the rest.

use super::operator::assigns;
use crate::depth;
use crate::emit::{mistake, parenthesized, report};
use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::parse::{Parse, Parser};
use syn::{Block, Error, Expr, Macro, Result, Stmt};

const MARK: &str = "__shapewise_shape";

pub fn statements(input: TokenStream) -> Result<Vec<Stmt>> {
    depth::check(&input)?;
    let marked = mark(input.clone());
    if let Some(expr) = after_a_block(&marked) {
        return Ok(vec![Stmt::Expr(expr, None)]);
    }
    Block::parse_within.parse2(marked).map_err(|error| {
        if error.to_string().contains("cannot be chained") {
            return mistake(
                "macro-syntax",
                error.span(),
                error,
                "`&` and `|` bind tighter than comparisons: write `(x > 0.0) & (x < 1.0)`",
            );
        }
        foreign_syntax(input).unwrap_or(error)
    })
}

/// Reads `{ a } * b` as one expression. As statements it would be a block and then `*b`.
fn after_a_block(input: &TokenStream) -> Option<Expr> {
    fn opens_with_a_value(expr: &Expr) -> bool {
        match expr {
            Expr::Binary(e) => opens_with_a_value(&e.left),
            Expr::Block(_) | Expr::If(_) | Expr::Match(_) => super::has_value(expr),
            _ => false,
        }
    }
    let opens = match input.clone().into_iter().next()? {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        first => is_word(&first, &["if", "match"]),
    };
    let expr = opens.then(|| syn::parse2(input.clone()).ok())??;
    let fits = matches!(&expr, Expr::Binary(e) if !assigns(&e.op)) && opens_with_a_value(&expr);
    fits.then(|| syn::parse2(parenthesized(expr, Span::call_site())).ok())?
}

/// The shape inside a marked pair of brackets, and the span of the brackets.
pub fn marked(call: &Macro) -> Option<(TokenStream, Span)> {
    call.path.is_ident(MARK).then(|| (call.tokens.clone(), call.delimiter.span().join()))
}

/// Gives back the tokens that the user wrote. What was marked as a shape has not been read yet, and may be no Rust.
pub fn plain_rust<T: Parse + ToTokens>(node: &T) -> TokenStream {
    let written = unmark(node.to_token_stream());
    syn::parse2::<T>(written.clone()).map_or_else(report, |_| written)
}

fn unmark(input: TokenStream) -> TokenStream {
    let mut tokens = input.into_iter();
    let mut output = TokenStream::new();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Ident(name) if name == MARK => drop(tokens.next()),
            TokenTree::Group(group) => output.extend([regroup(&group, unmark(group.stream()))]),
            token => output.extend([token]),
        }
    }
    output
}

fn mark(input: TokenStream) -> TokenStream {
    let tokens: Vec<TokenTree> = input.into_iter().collect();
    let mut output = TokenStream::new();
    for (at, token) in tokens.iter().enumerate() {
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        match token {
            TokenTree::Group(group) if is_shape(before, group, after) => {
                let (name, bang) = (Ident::new(MARK, group.span()), Punct::new('!', Spacing::Alone));
                output.extend([name.into(), bang.into(), token.clone()]);
            }
            TokenTree::Group(group) if !calls_a_macro(before) => {
                output.extend([regroup(group, mark(group.stream()))]);
            }
            TokenTree::Ident(name)
                if (name == "Twin" || name == "Shard") && starts_with_type_argument(after) =>
            {
                output.extend(quote_spanned!(name.span()=> #name::));
            }
            _ => output.extend([token.clone()]),
        }
    }
    output
}

pub fn regroup(old: &Group, inside: TokenStream) -> TokenTree {
    let mut group = Group::new(old.delimiter(), inside);
    group.set_span(old.span());
    group.into()
}

pub fn is(token: &TokenTree, symbol: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol)
}

pub fn is_word(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(name) if words.iter().any(|word| name == word))
}

pub fn calls_a_macro(before: &[TokenTree]) -> bool {
    matches!(before, [.., name @ TokenTree::Ident(_), bang]
        if is(bang, '!') && !is_word(name, &["if", "while", "match", "return", "break", "in"]))
}

/// Whether these tokens start as `<State>` does. No comparison looks so, so `Twin<State>` can be a value too.
fn starts_with_type_argument(tokens: &[TokenTree]) -> bool {
    let mut depth = 0;
    for token in tokens {
        match token {
            _ if is(token, '<') => depth += 1,
            _ if depth == 0 => return false,
            _ if is(token, '>') && depth == 1 => return true,
            _ if is(token, '>') => depth -= 1,
            _ if is(token, ':') || is(token, ',') => {}
            TokenTree::Ident(_) => {}
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {}
            _ => return false,
        }
    }
    false
}

fn is_shape(before: &[TokenTree], group: &Group, after: &[TokenTree]) -> bool {
    let assigned = match after {
        [TokenTree::Punct(sign), next, ..]
            if sign.spacing() == Spacing::Joint && (is(next, '=') || is(next, '>')) =>
        {
            false
        }
        [sign, ..] => is(sign, '='),
        [] => false,
    };
    // After anything else the brackets index a value, or are a pattern or a slice type.
    let starts_something = match before {
        [] => true,
        [.., TokenTree::Group(block)] => block.delimiter() == Delimiter::Brace,
        [.., arrow, last] if is(arrow, '=') && is(last, '>') => true,
        [.., last] => ";:,=|".chars().any(|symbol| is(last, symbol)) || is_word(last, &["return", "break"]),
    };
    group.delimiter() == Delimiter::Bracket && assigned && starts_something && !is_plain_rust(before, group)
}

/// Tells `[f32; 3]` and `[a, b]` from a shape by their spelling.
fn is_plain_rust(before: &[TokenTree], group: &Group) -> bool {
    let inside: Vec<TokenTree> = group.stream().into_iter().collect();
    let text = |tokens: &[TokenTree]| tokens.iter().map(ToString::to_string).collect::<String>();
    let is_type = before.last().is_some_and(|last| is(last, ':'));
    match inside.iter().position(|token| is(token, ';')) {
        Some(at) => {
            let (item, len) = (text(&inside[..at]), text(&inside[at + 1..]));
            let is_length = len.starts_with(|c: char| c.is_ascii_digit())
                || len.contains(['+', '*', '-', '/', '{'])
                || (len.len() > 1 && !len.contains(char::is_lowercase));
            let is_item = item.starts_with(['[', '(', '&'])
                || (item.starts_with(char::is_lowercase) && !item.contains("::"));
            is_type && (is_length || is_item)
        }
        None => {
            !is_type
                && text(&inside).starts_with(|c: char| c.is_lowercase() || "_.*".contains(c))
                && !text(&inside).contains("::")
        }
    }
}

/// Explains Python that does not parse as Rust.
fn foreign_syntax(input: TokenStream) -> Option<Error> {
    let tokens: Vec<TokenTree> = input.into_iter().collect();
    // In front of a `=>`, an `@` belongs to a pattern.
    let in_pattern = |at: usize| {
        let mut rest = tokens[at..].windows(2).take_while(|pair| !is(&pair[0], ',') && !is(&pair[0], ';'));
        rest.any(|pair| is(&pair[0], '=') && is(&pair[1], '>'))
    };
    tokens.iter().enumerate().find_map(|(at, token)| match token {
        _ if is(token, '@') && !in_pattern(at) => Some(mistake(
            "python-syntax",
            token.span(),
            "there is no `@`: a product names its axis with `dot`",
            "write `x @ w` as `x.dot(w, D)`",
        )),
        _ if is_word(token, &["where"])
            && tokens[at + 1..].first().is_some_and(|next| matches!(next, TokenTree::Group(_))) =>
        {
            Some(mistake(
                "pytorch-spelling",
                token.span(),
                "there is no `where`: choose with `if_else`",
                "write `mask.if_else(x, 0.0)`",
            ))
        }
        _ if is(token, '~') => {
            Some(mistake("python-syntax", token.span(), "there is no `~`", "negate a mask with `!mask`"))
        }
        TokenTree::Group(group) if is_python_index(&tokens[..at], group) => Some(mistake(
            "indexing-by-position",
            group.span(),
            "axes are indexed by name, with `select` and `slice`",
            "write `x[:, 0]` as `x.select(T, 0)`, and `x[:, 2:5]` as `x.slice(T, 2..5)`",
        )),
        TokenTree::Group(group) => foreign_syntax(group.stream()),
        _ => None,
    })
}

/// `x[:, 2:5]`, or `x[0, 1]`.
fn is_python_index(before: &[TokenTree], group: &Group) -> bool {
    let text = group.stream().to_string().replace("::", "");
    let follows_a_value = matches!(before.last(), Some(name @ TokenTree::Ident(_))
        if syn::parse2::<Ident>(name.clone().into()).is_ok());
    let is_slice = text.contains(':') && !text.contains(['{', '|']);
    let is_list = follows_a_value && group.stream().into_iter().any(|token| is(&token, ','));
    group.delimiter() == Delimiter::Bracket && (is_slice || is_list)
}

/// The variables of the outermost `let`s, if these would have outlived the macro.
pub fn declared_names(input: &TokenStream) -> Vec<Ident> {
    fn bindings(pattern: &[TokenTree], names: &mut Vec<Ident>) {
        for token in pattern.iter().take_while(|token| !":=;".chars().any(|symbol| is(token, symbol))) {
            match token {
                TokenTree::Group(group) => bindings(&group.stream().into_iter().collect::<Vec<_>>(), names),
                TokenTree::Ident(name) if name.to_string().starts_with(char::is_lowercase) => {
                    names.extend(syn::parse2::<Ident>(token.clone().into()));
                }
                _ => {}
            }
        }
    }
    let tokens: Vec<TokenTree> = input.clone().into_iter().collect();
    let last = tokens.rsplit(|token| is(token, ';')).next().unwrap_or_default();
    let mut names = Vec::new();
    if last.first().is_none_or(|first| is_word(first, &["let", "for", "while"])) {
        for at in (0..tokens.len()).filter(|&at| is_word(&tokens[at], &["let"])) {
            bindings(&tokens[at + 1..], &mut names);
        }
    }
    names
}

//! Finishes half-written lines, so that an editor can complete them and still knows the types around them.

use super::parse::{self, is, is_word, regroup};
use proc_macro2::{Delimiter, Ident, Punct, Spacing, Span, TokenStream, TokenTree};
use syn::{Expr, Stmt};

/// The statements of a body that does not parse. One that cannot be mended is left to the editor's own parser.
pub fn statements(input: TokenStream) -> Vec<Stmt> {
    let mended = mend(input, true);
    parse::statements(mended.clone()).unwrap_or_else(|_| {
        let tokens: Vec<TokenTree> = mended.into_iter().collect();
        let each = tokens.split_inclusive(|token| is(token, ';')).flat_map(|line| {
            let line: TokenStream = line.iter().cloned().collect();
            let as_written = |_| vec![Stmt::Expr(Expr::Verbatim(line.clone()), None)];
            parse::statements(line.clone()).unwrap_or_else(as_written)
        });
        each.collect()
    })
}

/// Supplies missing names, operands and semicolons.
fn mend(input: TokenStream, has_statements: bool) -> TokenStream {
    let tokens: Vec<TokenTree> = input.into_iter().collect();
    let (mut output, mut in_let) = (Vec::<TokenTree>::new(), false);
    for (at, token) in tokens.iter().enumerate() {
        // `y.` in front of `z += 1.0` parses as one statement. To complete it, an editor compares its expansion with
        // that of the same text with a name after the dot, so that must be one statement too.
        if matches!(&output[..], [.., dot, name] if is(dot, '.') && is_name(name)) && is_name(token) {
            continue;
        }
        in_let = if is(token, ';') {
            false
        } else {
            in_let || starts_statement(&output) && is_word(token, &["let"])
        };
        output.push(match token {
            TokenTree::Group(group) if !parse::calls_a_macro(&output) => {
                regroup(group, mend(group.stream(), group.delimiter() == Delimiter::Brace))
            }
            _ => token.clone(),
        });
        let next = tokens.get(at + 1);
        if dangles(&output, next) {
            output.push(Ident::new("__unfinished", Span::call_site()).into());
        }
        if has_statements && next.map_or(in_let, |next| runs_into(&output, next)) {
            output.push(Punct::new(';', Spacing::Alone).into());
            in_let = false;
        }
    }
    output.into_iter().collect()
}

const STATEMENTS: [&str; 6] = ["let", "if", "for", "while", "match", "return"];

fn is_name(token: &TokenTree) -> bool {
    syn::parse2::<Ident>(token.clone().into()).is_ok()
}

fn starts_statement(before: &[TokenTree]) -> bool {
    before.last().is_none_or(|last| is(last, ';') || matches!(last, TokenTree::Group(_)))
}

/// Whether the last token is a dot, a `::` or an operator, and what it needs does not follow.
fn dangles(before: &[TokenTree], next: Option<&TokenTree>) -> bool {
    let ends = next.is_none_or(|next| is(next, ';') || is(next, ','));
    let starts = |words: &[&str]| next.is_some_and(|next| is_word(next, words));
    match before {
        [.., first, last] if is(first, '.') && is(last, '.') => false,
        [.., TokenTree::Punct(dot)] if dot.as_char() == '.' => {
            let is_range = dot.spacing() == Spacing::Joint && next.is_some_and(|next| is(next, '.'));
            !is_range && (ends || starts(&STATEMENTS) || matches!(next, Some(TokenTree::Punct(_))))
        }
        // In `a && let`, the `let` is the operand; a `>` may end a type.
        [.., last] if is(last, '&') => ends,
        [.., last] => ":=+-*/%|^!<".chars().any(|sign| is(last, sign)) && (ends || starts(&["let"])),
        [] => false,
    }
}

/// Whether a value is followed at once by another statement.
fn runs_into(before: &[TokenTree], next: &TokenTree) -> bool {
    let ends_value = match before {
        [.., hash, TokenTree::Group(_)] if is(hash, '#') => false,
        [.., TokenTree::Group(group)] => group.delimiter() != Delimiter::Brace,
        [.., tick, _] if is(tick, '\'') => false,
        [.., last] => is_name(last) || matches!(last, TokenTree::Literal(_)),
        [] => false,
    };
    // An `if` may be the guard of an arm, and a `for` may belong to an `impl`.
    let after_dot = matches!(before, [.., dot, _] if is(dot, '.'));
    ends_value
        && if after_dot { is_word(next, &STATEMENTS) } else { is_word(next, &["let"]) || is_name(next) }
}

#[cfg(test)]
mod tests {
    use super::mend;
    use proc_macro2::TokenStream;

    #[test]
    fn half_written_lines_are_finished() {
        for (written, finished) in [
            ("x.", "x.__unfinished"),
            ("f(x., y) + ", "f(x.__unfinished, y) + __unfinished"),
            ("x. + y", "x.__unfinished + y"),
            ("let y = x. let z = B::", "let y = x.__unfinished; let z = B::__unfinished;"),
            ("let y = x.sum(T) total += y; x.su y.relu()", "let y = x.sum(T); total += y; x.su.relu()"),
            ("let y = ; for a in b { a. }", "let y = __unfinished; for a in b { a.__unfinished }"),
            ("if let Some(a) = b { x.slice(T, 1..) }", "if let Some(a) = b { x.slice(T, 1..) }"),
            ("#[allow(a)] let y = 1; m!(x.)", "#[allow(a)] let y = 1; m!(x.)"),
        ] {
            let text = |tokens: TokenStream| tokens.to_string().replace(' ', "");
            assert_eq!(text(mend(written.parse().unwrap(), true)), text(finished.parse().unwrap()));
        }
    }
}

//! Parsing and lowering recurse, and a macro that overflows its stack takes the compiler with it. So the depth of the
//! syntax tree is estimated from the tokens first.

use crate::emit::mistake;
use proc_macro2::{Delimiter, Ident, Spacing, TokenStream, TokenTree};
use syn::Result;

/// The most operators and calls in one expression.
const MAX_DEPTH: usize = 512;
/// What a pair of brackets, or a sign that may nest a type, counts as: both take the parser far more stack.
const HEAVY: usize = 4;
/// The most ranges in one expression, brackets aside. The time that syn takes to print them doubles with each.
const MAX_RANGES: usize = 12;

pub fn check(input: &TokenStream) -> Result<()> {
    check_from(input.clone(), 0)
}

fn check_from(input: TokenStream, outer: usize) -> Result<()> {
    let (mut depth, mut ranges, mut previous) = (outer, 0, None);
    for token in input {
        // A block ends its statement or its arm, unless `else` or an operator follows.
        let after_block =
            matches!(&previous, Some(TokenTree::Group(block)) if block.delimiter() == Delimiter::Brace);
        let goes_on = match &token {
            TokenTree::Ident(word) => is_one_of(word, &["else", "as"]),
            TokenTree::Punct(sign) => sign.as_char() != '#',
            _ => false,
        };
        if after_block && !goes_on {
            (depth, ranges) = (outer, 0);
        }
        match (&previous, &token) {
            (Some(TokenTree::Punct(first)), TokenTree::Punct(second))
                if first.as_char() == '.' && second.as_char() == '.' && first.spacing() == Spacing::Joint =>
            {
                ranges += 1
            }
            (_, TokenTree::Punct(sign)) => match sign.as_char() {
                ',' | ';' => (depth, ranges) = (outer, 0),
                '#' | ':' => {}
                '<' | '&' => depth += HEAVY,
                _ => depth += 1,
            },
            (_, TokenTree::Ident(word)) if is_one_of(word, &["const", "mut", "fn", "dyn", "impl"]) => {
                depth += HEAVY
            }
            (_, TokenTree::Ident(word))
                if is_one_of(word, &["if", "match", "while", "else", "as", "return", "break"]) =>
            {
                depth += 1
            }
            (Some(TokenTree::Group(_)), TokenTree::Group(_)) => depth += 1,
            _ => {}
        }
        if depth > MAX_DEPTH || ranges > MAX_RANGES {
            return Err(mistake(
                "macro-syntax",
                token.span(),
                "this is too long or nested too deeply",
                "split it into several parts",
            ));
        }
        if let TokenTree::Group(group) = &token {
            check_from(group.stream(), depth + HEAVY)?;
        }
        previous = Some(token);
    }
    Ok(())
}

fn is_one_of(word: &Ident, words: &[&str]) -> bool {
    words.iter().any(|own| word == own)
}

#[cfg(test)]
mod tests {
    fn accepts(text: &str) -> bool {
        super::check(&text.parse().unwrap()).is_ok()
    }

    #[test]
    fn every_way_to_grow_deep_is_bounded() {
        let shapes = [
            ("", " + x"),
            ("-", ""),
            ("&", ""),
            ("*const ", ""),
            ("", ".exp()"),
            ("", "[0]"),
            ("(", ")"),
            ("Twin<", ">"),
            ("|y| ", ""),
            ("if a { b } else ", ""),
            ("", " as f32"),
            ("match ", " {}"),
        ];
        for (before, after) in shapes {
            let nested = |n| format!("{}x{}", before.repeat(n), after.repeat(n));
            assert!(accepts(&nested(50)) && !accepts(&nested(600)), "{before}x{after}");
        }
    }

    #[test]
    fn a_run_of_ranges_is_refused() {
        assert!(!accepts(&format!("{}x", ".. ".repeat(50))));
        assert!(accepts(&format!("{}x", "x.slice(T, 1..n) + ".repeat(50))));
    }

    #[test]
    fn length_alone_is_not_depth() {
        for part in [
            "let y = x + 1.0;",
            "-1.0,",
            "if a < b { c } else { d }",
            "1 => { a + b }",
            "fn f() {}",
            "for i in 0..n {}",
            "/// Text.\n",
        ] {
            assert!(accepts(&part.repeat(2_000)), "{part}");
        }
    }
}

//! A fix that an error suggests stands in a program that compiles.

use crate::{assert_none, sources};
use shapewise_ui_tests::cases::{self, read};

/// It has each suggestion that no case's `fixed.rs` has.
const LISTING: &str = "listings/suggestions.rs";

/// Code without its comments and spaces.
fn squeezed(code: &str) -> String {
    code.lines().flat_map(|line| line.split("//").next()).flat_map(str::split_whitespace).collect()
}

/// What a message quotes that is more than a name or an operator. In "write `a` as `b`", `a` is the mistake.
fn quoted_code(text: &str) -> Vec<&str> {
    let pieces = Vec::from_iter(text.split('`'));
    let quotes = pieces[1..].chunks_exact(2).filter(|quote| quote[1] != " as ").map(|quote| quote[0]);
    let is_code = |quote: &&str| {
        quote.contains(char::is_alphabetic) && (quote.contains(['(', '[', '<', ' ']) || quote.contains("::"))
    };
    // `#[module]` names an attribute, which is never written bare.
    quotes.filter(is_code).filter(|&quote| quote != "#[module]").collect()
}

/// The text between the gaps of a quotation. A gap is a `{placeholder}`, or the `..` of `f(..)`.
fn fixed_pieces(quote: &str) -> Vec<String> {
    let quote = quote.replace("{{ ", "{ ").replace(" }}", " }").replace("(..)", "({})");
    let mut pieces = vec![String::new()];
    let mut letters = quote.chars().peekable();
    while let Some(letter) = letters.next() {
        // Braces of the code itself have spaces inside.
        if letter == '{' && letters.peek() != Some(&' ') {
            letters.find(|&letter| letter == '}');
            pieces.push(String::new());
        } else if !letter.is_whitespace() {
            pieces.last_mut().unwrap().push(letter);
        }
    }
    pieces
}

/// Whether `code` starts with these pieces, and has a short text from one statement in each gap.
fn starts_with(code: &str, pieces: &[String]) -> bool {
    let [first, later @ ..] = pieces else { return true };
    let Some(rest) = code.strip_prefix(first) else { return false };
    let mut gaps = rest.char_indices().take_while(|&(at, letter)| at < 60 && letter != ';');
    later.is_empty() || gaps.any(|(at, letter)| starts_with(&rest[at + letter.len_utf8()..], later))
}

fn holds(code: &str, quote: &str) -> bool {
    let pieces = fixed_pieces(quote);
    let pieces = if pieces[0].is_empty() { &pieces[1..] } else { &pieces[..] };
    code.match_indices(&pieces[0]).any(|(at, _)| starts_with(&code[at..], pieces))
}

#[test]
fn code_that_a_message_quotes_is_in_a_program_that_compiles() {
    let programs = cases::all().into_iter().map(|case| case.join("fixed.rs")).chain([LISTING.into()]);
    let code = squeezed(&programs.map(read).collect::<String>());
    let (mut count, mut faults) = (0, Vec::new());
    for message in sources::of_traits().into_iter().chain(sources::of_macros()) {
        for quote in message.strings.iter().flat_map(|text| quoted_code(text)) {
            count += 1;
            if !holds(&code, quote) {
                faults.push(format!("{}: add `{quote}` to {LISTING}", message.file.display()));
            }
        }
    }
    assert!(count > 100, "the search finds only {count} suggestions");
    assert_none(faults);
}

/// The lines that the compiler would write: those marked `+` or `~`, and those with `+++` under them.
fn patched_lines(error: &str) -> Vec<&str> {
    let lines = Vec::from_iter(error.lines().map(str::trim_start).chain([""]));
    let patched = lines.windows(2).filter_map(|pair| {
        let (_, rest) = pair[0].split_once(' ').filter(|(number, _)| number.parse::<u32>().is_ok())?;
        let is_underlined =
            pair[1].strip_prefix('|').is_some_and(|marks| marks.trim_start().starts_with(['+', '~']));
        rest.strip_prefix(['+', '~']).or(rest.strip_prefix('|').filter(|_| is_underlined))
    });
    patched.collect()
}

#[test]
fn a_patch_that_the_compiler_offers_is_the_fix() {
    let mut faults = Vec::new();
    for case in cases::all() {
        let (error, fixed) = (read(case.join("wrong.stderr")), read(case.join("fixed.rs")));
        let fixed = squeezed(&fixed).replace("shapewise::", "");
        // A comment marks a place for the user to fill, and so does the name of a shape that is not inferred.
        let is_whole = |line: &&str| !line.contains("/*") && !line.contains(": Tensor<S> =");
        let patches = patched_lines(&error).into_iter().filter(is_whole);
        // The compiler gives a path even to what the prelude has.
        let strays = patches.filter(|line| !fixed.contains(&squeezed(line).replace("shapewise::", "")));
        faults.extend(strays.map(|line| format!("{}: fixed.rs lacks `{}`", case.display(), line.trim())));
    }
    assert_none(faults);
}

#[test]
fn quotations_and_patches_are_read_as_meant() {
    assert_eq!(quoted_code("write `x @ w` as `x.dot(w, D)`, or use `rename` and `&`"), ["x.dot(w, D)"]);
    let code = squeezed("axes! { W = 3 }\nlet y = x.cast::<f32>(); // x.log()\nf(y);");
    for quote in [".cast::<{Self}>()", "axes! {{ W = {n} }}", "axes! { W = 3 }", "{x}.cast::<f32>()", "f(..)"]
    {
        assert!(holds(&code, quote), "{quote}");
    }
    for quote in ["x.log()", "x.cast({Self})", "let y = {x}f(y)"] {
        assert!(!holds(&code, quote), "{quote}");
    }
    assert_eq!(patched_lines("7 | a\n  | ^\n7 - b\n7 + c\n8 | d\n  |  ++\n"), [" c", " d"]);
}

//! Walks JSON one level at a time, and writes it. A value stays as its text until it is wanted, because a tree of values
//! can take a hundred times the memory of its text.

use super::origin::Parsed;
use hifijson::str::{Lex as _, LexAlloc as _};
use hifijson::token::Lex as _;
use hifijson::{Expect, SliceLexer};
use std::collections::BTreeMap;
use std::fmt::Write;

/// Calls `each` with every key of an object and the text of its value. `what` names the object in messages.
///
/// A key that is repeated is passed on again, and it is for `each` to refuse it.
pub(super) fn fields<'a, E: From<String>>(
    text: &'a str,
    what: &str,
    mut each: impl FnMut(String, &'a str) -> Result<(), E>,
) -> Result<(), E> {
    if !text.trim_ascii_start().starts_with('{') {
        return Err(format!("{what} is not a JSON object").into());
    }
    let mut refusal = Ok(());
    let walked = walk(text, &mut |key, value| {
        refusal = each(key, value);
        refusal.is_ok()
    });
    refusal.and(walked.map_err(|cause| format!("{what} is not valid JSON: {cause}").into()))
}

/// The texts of an object's values under `keys`, none of which may be repeated. Other keys are passed over.
pub(super) fn pick<'a, const N: usize>(
    text: &'a str,
    what: &str,
    keys: [&str; N],
) -> Parsed<[Option<&'a str>; N]> {
    let mut values = [None; N];
    fields(text, what, |key, value| {
        let at = keys.iter().position(|wanted| *wanted == key);
        match at.and_then(|at| values[at].replace(value)) {
            Some(_) => Err(format!("{what} has the duplicate key `{key}`")),
            None => Ok(()),
        }
    })?;
    Ok(values)
}

/// The items of an array, if it has at most `most`, and `parse` takes each of them.
pub(super) fn list<T>(text: &str, most: usize, parse: impl Fn(&str) -> Option<T>) -> Option<Box<[T]>> {
    let mut items = Vec::new();
    let mut add = |_, item| items.len() < most && parse(item).map(|item| items.push(item)).is_some();
    (text.starts_with('[') && walk(text, &mut add).is_ok()).then(|| items.into())
}

pub(super) fn string(text: &str) -> Option<String> {
    let mut lexer = SliceLexer::new(text.as_bytes());
    lexer.expect(SliceLexer::ws_peek, b'"')?;
    let string = lexer.str_string().ok()?;
    lexer.ws_peek().is_none().then(|| string.into_owned())
}

/// Takes a key, which is empty in an array, and a value. Returns whether to go on.
type Step<'s, 'a> = &'s mut dyn FnMut(String, &'a str) -> bool;

type Lexed<T> = Result<T, hifijson::Error>;

/// Walks the object or the array that `text` starts with.
fn walk<'a>(text: &'a str, step: Step<'_, 'a>) -> Parsed<()> {
    let mut lexer = SliceLexer::new(text.as_bytes());
    let position = |lexer: &SliceLexer| text.len() - lexer.as_slice().len();
    let walked: Lexed<()> = lexer.exactly_one(SliceLexer::ws_peek, |start, lexer| {
        let end = end_of(start).ok_or(Expect::Value)?;
        lexer.discarded().seq(end, SliceLexer::ws_peek, |_, lexer| {
            let key =
                if end == b'}' { key(lexer, SliceLexer::str_string)?.into_owned() } else { String::new() };
            lexer.eat_whitespace();
            let start = position(lexer);
            skip_value(lexer)?;
            if step(key, &text[start..position(lexer)]) { Ok(()) } else { Err(Expect::Value.into()) }
        })
    });
    walked.map_err(|cause| {
        let at = (position(&lexer) + 1).min(text.len());
        let lines = text.as_bytes()[..at].split(|&byte| byte == b'\n');
        let (line, column) = (lines.clone().count(), lines.clone().next_back().map_or(0, <[u8]>::len));
        format!("{} at line {line} column {column}", cause.to_string().escape_debug())
    })
}

/// The bracket that closes `start`.
fn end_of(start: u8) -> Option<u8> {
    match start {
        b'{' => Some(b'}'),
        b'[' => Some(b']'),
        _ => None,
    }
}

/// Reads a key and its colon.
fn key<'a, T>(
    lexer: &mut SliceLexer<'a>,
    read: fn(&mut SliceLexer<'a>) -> Result<T, hifijson::str::Error>,
) -> Lexed<T> {
    lexer.expect(SliceLexer::ws_peek, b'"').ok_or(Expect::String)?;
    let key = read(lexer)?;
    lexer.expect(SliceLexer::ws_peek, b':').ok_or(Expect::Colon)?;
    Ok(key)
}

/// `hifijson::ignore::parse`, but with no recursion, since a file may nest values to any depth.
fn skip_value(lexer: &mut SliceLexer) -> Lexed<()> {
    let mut ends = Vec::new();
    loop {
        if ends.last() == Some(&b'}') {
            key(lexer, SliceLexer::str_ignore)?;
        }
        let start = lexer.ws_peek().ok_or(Expect::Value)?;
        match end_of(start) {
            None => hifijson::ignore::parse(start, lexer)?,
            Some(end) if lexer.discarded().expect(SliceLexer::ws_peek, end).is_some() => {}
            Some(end) => {
                ends.push(end);
                continue;
            }
        }
        while ends.pop_if(|end| lexer.expect(SliceLexer::ws_peek, *end).is_some()).is_some() {}
        if ends.is_empty() {
            return Ok(());
        }
        lexer.expect(SliceLexer::ws_peek, b',').ok_or(Expect::CommaOrEnd)?;
    }
}

/// The text of a string.
pub(super) fn quoted(string: &str) -> String {
    let mut text = String::from('"');
    for letter in string.chars() {
        match letter {
            '"' | '\\' | '\n' | '\r' | '\t' => text.extend(letter.escape_default()),
            '\x08' => text.push_str("\\b"),
            '\x0c' => text.push_str("\\f"),
            ..' ' => write!(text, "\\u{:04x}", u32::from(letter)).expect("a string takes any text"),
            _ => text.push(letter),
        }
    }
    text + "\""
}

/// The text of an array, from that of its items.
pub(super) fn array(items: impl IntoIterator<Item: ToString>) -> String {
    format!("[{}]", Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(","))
}

/// The text of an object with its keys in order, from the text of its values.
pub(super) fn object<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let fields =
        BTreeMap::from_iter(fields).into_iter().map(|(key, value)| format!("{}:{value}", quoted(key)));
    format!("{{{}}}", Vec::from_iter(fields).join(","))
}

/// The shortest text that reads back as this number. NaN and the infinities are spelled as Python's `json` has them.
pub(super) fn float(number: impl Into<f64> + Copy + std::fmt::Debug) -> String {
    match number.into() {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ => format!("{number:?}"),
    }
}

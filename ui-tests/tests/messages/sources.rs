//! The messages in the library's sources.

use proc_macro2::{TokenStream, TokenTree};
use shapewise_ui_tests::cases::{paths_in, read};
use std::path::PathBuf;

/// The strings of one diagnostic of the runtime, or of one file of the macros.
pub struct Message {
    pub file: PathBuf,
    pub strings: Vec<String>,
}

/// Each `on_unimplemented` that is spelled out, and each row of a `habits!` table.
pub fn of_traits() -> Vec<Message> {
    fn find(code: TokenStream, found: &mut Vec<Vec<String>>) {
        let tokens = Vec::from_iter(code);
        for (at, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            if follows(&tokens[..at], &["on_unimplemented"]) {
                found.push(strings(group.stream()));
            } else if follows(&tokens[..at], &["habits", "!"]) {
                let rows = Vec::from_iter(group.stream());
                let rows = rows.split(|token| token.to_string() == ";");
                found.extend(rows.map(|row| strings(row.iter().cloned().collect())));
            } else {
                find(group.stream(), found);
            }
        }
    }
    let in_file = |(file, code): (PathBuf, _)| {
        let mut found = Vec::new();
        find(code, &mut found);
        found.retain(|strings| !strings.is_empty());
        found.into_iter().map(move |strings| Message { file: file.clone(), strings })
    };
    code_in("../runtime/src".into()).into_iter().flat_map(in_file).collect()
}

/// Every string of the macros, which put their messages together from pieces.
pub fn of_macros() -> Vec<Message> {
    let files = code_in("../macros/src".into()).into_iter();
    files.map(|(file, code)| Message { file, strings: strings(code) }).collect()
}

/// The entries that the macros name apart from a message's text: `mistake("name", ..)` and `entry: "name"`.
pub fn entries_of_macros() -> Vec<(PathBuf, String)> {
    fn find(code: TokenStream, found: &mut Vec<String>) {
        let tokens = Vec::from_iter(code);
        for (at, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(call) if follows(&tokens[..at], &["mistake"]) => {
                    found.extend(call.stream().into_iter().next().as_ref().and_then(string));
                }
                TokenTree::Group(group) => find(group.stream(), found),
                _ if follows(&tokens[..at], &["entry", ":"]) => found.extend(string(token)),
                _ => {}
            }
        }
    }
    let in_file = |(file, code): (PathBuf, _)| {
        let mut found = Vec::new();
        find(code, &mut found);
        found.into_iter().map(move |entry| (file.clone(), entry))
    };
    code_in("../macros/src".into()).into_iter().flat_map(in_file).collect()
}

fn code_in(path: PathBuf) -> Vec<(PathBuf, TokenStream)> {
    if path.is_dir() {
        return paths_in(path).into_iter().flat_map(code_in).collect();
    }
    let is_rust = path.extension().is_some_and(|extension| extension == "rs");
    Vec::from_iter(is_rust.then(|| (path.clone(), read(&path).parse().unwrap())))
}

fn follows(before: &[TokenTree], words: &[&str]) -> bool {
    let last = &before[before.len().saturating_sub(words.len())..];
    last.iter().map(TokenTree::to_string).eq(words.iter().copied())
}

fn string(token: &TokenTree) -> Option<String> {
    let TokenTree::Literal(literal) = token else { return None };
    let text = literal.to_string();
    Some(text.strip_prefix('"')?.strip_suffix('"')?.replace("\\\"", "\"").replace("\\n", "\n"))
}

/// The strings in some code, but not its doc comments.
fn strings(code: TokenStream) -> Vec<String> {
    let tokens = Vec::from_iter(code);
    let each = tokens.iter().enumerate().flat_map(|(at, token)| match token {
        TokenTree::Group(group) => strings(group.stream()),
        _ if follows(&tokens[..at], &["doc", "="]) => Vec::new(),
        _ => Vec::from_iter(string(token)),
    });
    each.collect()
}

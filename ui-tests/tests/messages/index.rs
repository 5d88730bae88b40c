//! Messages, entries and cases all lead to each other.

use crate::{assert_none, sources};
use shapewise_ui_tests::cases::{self, paths_in, read};
use std::path::{Path, PathBuf};

/// A file of `entries/`, which explains one rule.
pub struct Entry {
    pub name: String,
    /// The codes of the compiler's own errors that belong here, from a first line such as `<!-- E0502 E0596 -->`.
    codes: Vec<String>,
}

pub fn entries() -> Vec<Entry> {
    let entry = |file: PathBuf| {
        let text = read(&file);
        let codes = text.strip_prefix("<!--").and_then(|rest| rest.split("-->").next()).unwrap_or_default();
        Entry {
            name: file.file_stem().unwrap().to_string_lossy().into_owned(),
            codes: codes.split_whitespace().map(String::from).collect(),
        }
    };
    paths_in("entries").into_iter().map(entry).collect()
}

fn named_in(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("error index: ")?;
    rest.split(|c: char| !c.is_ascii_lowercase() && c != '-').next().filter(|name| !name.is_empty())
}

impl Entry {
    fn explains(&self, case: &Path) -> bool {
        let error = read(case.join("wrong.stderr"));
        match named_in(&error) {
            Some(name) => name == self.name,
            None => self.codes.iter().any(|code| error.starts_with(&format!("error[{code}]"))),
        }
    }

    /// The cases that the index may show, which leaves out the exercises and their solutions.
    pub fn cases(&self) -> Vec<PathBuf> {
        let shown = cases::all().into_iter().filter(|case| !case.starts_with("lessons/exercises"));
        shown.filter(|case| self.explains(case)).collect()
    }
}

#[test]
fn every_message_of_a_trait_names_an_entry() {
    let messages = sources::of_traits();
    assert!(messages.len() > 100, "the search finds only {} messages", messages.len());
    let silent =
        messages.iter().filter(|message| message.strings.iter().all(|text| named_in(text).is_none()));
    assert_none(silent.map(|message| {
        format!("{}: add the note `error index: NAME` to: {}", message.file.display(), message.strings[0])
    }));
}

#[test]
fn every_entry_that_the_sources_name_exists() {
    let mut named = sources::entries_of_macros();
    for message in sources::of_traits().into_iter().chain(sources::of_macros()) {
        let names = message.strings.iter().filter_map(|text| named_in(text));
        named.extend(names.map(|name| (message.file.clone(), name.to_owned())));
    }
    let entries = entries();
    let unknown = named.iter().filter(|(_, name)| entries.iter().all(|entry| entry.name != *name));
    assert_none(unknown.map(|(file, name)| format!("{}: there is no entries/{name}.md", file.display())));
}

#[test]
fn every_entry_has_a_case() {
    let idle = entries().into_iter().filter(|entry| entry.cases().is_empty());
    assert_none(idle.map(|entry| format!("no pinned error leads to entries/{}.md", entry.name)));
}

#[test]
fn every_pinned_error_has_one_entry() {
    let entries = entries();
    assert_none(cases::all().iter().filter_map(|case| {
        let count = entries.iter().filter(|entry| entry.explains(case)).count();
        (count != 1).then(|| format!("{}: its error leads to {count} entries", case.display()))
    }));
}

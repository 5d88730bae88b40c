//! What the library's messages promise: an entry of the error index, and a fix that compiles. These tests only read
//! files. That the pinned errors are true, and that the programs compile, is for the test `ui` to show.

mod index;
mod page;
mod sources;
mod suggestions;

#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults = std::collections::BTreeSet::from_iter(faults);
    assert!(faults.is_empty(), "\n{}", Vec::from_iter(faults).join("\n"));
}

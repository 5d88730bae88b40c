//! `LESSONS=heads,pieces/join` narrows a run to the cases and listings whose paths hold one of those words.

use std::env;
use std::path::Path;

pub const VARIABLE: &str = "LESSONS";

pub fn includes(path: &Path) -> bool {
    let path = path.to_string_lossy().replace('\\', "/");
    env::var(VARIABLE).unwrap_or_default().split(',').any(|word| path.contains(word.trim()))
}

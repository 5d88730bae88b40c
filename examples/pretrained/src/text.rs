//! Reads text files as editors save them.

use std::fs;
use std::path::Path;

use crate::Result;

/// A file's text, with no byte-order mark, and with `\n` for every line end. It is UTF-8, or UTF-16 with a mark.
pub fn read(path: &Path) -> Result<String> {
    let refuse = |cause: String| format!("cannot read {}: {cause}", path.display());
    let bytes = fs::read(path).map_err(|cause| refuse(cause.to_string()))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    // No text has NUL, and UTF-16 without its mark is full of it.
    match text.split_once(|c| c == '\0' || malformed && c == char::REPLACEMENT_CHARACTER) {
        Some((before, _)) => {
            let line = before.split('\n').count();
            Err(refuse(format!("line {line} is not UTF-8 text; save the file as UTF-8")).into())
        }
        None => Ok(text),
    }
}

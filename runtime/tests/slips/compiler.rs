//! Checks a source file as a crate that depends on the library.

use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

pub struct Error {
    pub headline: String,
    pub text: String,
    /// Where the marked tokens start on their line, in bytes.
    pub column: usize,
}

/// rustc shows an error in `assert_close!` on the whole call. For `tensor!` that would be too vague to count.
fn shown(span: &Value) -> &Value {
    let expansion = &span["expansion"];
    if expansion["macro_decl_name"] == "assert_close!" { &expansion["span"] } else { span }
}

/// The errors, by the line that each points at. One that points into the library is on line 0.
pub fn errors_by_line(source: &str) -> BTreeMap<usize, Vec<Error>> {
    // The tests share one crate, so that the library is checked once.
    static CRATE: Mutex<()> = Mutex::new(());
    let _turn = CRATE.lock().unwrap_or_else(PoisonError::into_inner);
    let (library, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")), Path::new(env!("CARGO_TARGET_TMPDIR")).join("slips"));
    let features = Vec::from_iter(cfg!(feature = "fft").then_some("fft"));
    let manifest = format!(
        "[package]\nname = 'slips'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n\
         [dependencies]\nshapewise = {{ path = {library:?}, features = {features:?} }}"
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("lib.rs"), source).unwrap();
    // With the workspace's versions, nothing has to be downloaded.
    fs::copy(library.join("../Cargo.lock"), folder.join("Cargo.lock")).unwrap();

    let output = Command::new(env!("CARGO"))
        .args(["check", "--offline", "--message-format=json", "--target-dir=target"])
        .current_dir(&folder)
        .output()
        .unwrap();

    let mut errors = BTreeMap::<_, Vec<_>>::new();
    for record in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let message = &record.unwrap()["message"];
        if message["level"] == "error" {
            let spans = message["spans"].as_array().unwrap();
            let mut primaries = spans.iter().filter(|span| span["is_primary"] == true).map(shown);
            let primary = primaries.find(|span| span["file_name"] == "lib.rs");
            let line = primary.map_or(0, |span| span["line_start"].as_u64().unwrap() as usize);
            let column = primary.map_or(0, |span| span["column_start"].as_u64().unwrap() as usize - 1);
            let text = |key: &str| message[key].as_str().unwrap().to_owned();
            errors.entry(line).or_default().push(Error {
                headline: text("message"),
                text: text("rendered"),
                column,
            });
        }
    }
    assert!(!errors.is_empty(), "nothing was checked:\n{}", String::from_utf8_lossy(&output.stderr));
    errors
}

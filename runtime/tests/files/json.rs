//! The library reads and writes JSON as `serde_json` does.

use serde_json::value::RawValue;
use serde_json::{Value, json};
use shapewise::prelude::*;
use std::fs;

axes! { F = 2 }

#[test]
fn a_value_that_is_passed_over_is_refused_only_if_it_is_not_json() {
    const PIECES: &[&str] = &[
        "[",
        "]",
        "[",
        "]",
        "{",
        "}",
        "{\"k\":",
        ",",
        ":",
        " ",
        "\n",
        "\x0c",
        "\"",
        "\"é\"",
        "\"k\":",
        "\\",
        "\"\\ud800\"",
        "\"\\u12\"",
        "\"\\x\"",
        "\"\t\"",
        "0",
        "1",
        "-",
        ".",
        "e",
        "E+",
        "null",
        "true",
        "nul",
        "é",
        "[]",
        "{}",
    ];
    let mut rng = fastrand::Rng::with_seed(0);
    let random = (0..5000).map(|_| (0..rng.usize(1..6)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect());
    let deep = "[{\"k\":".repeat(100_000) + "1" + &"}]".repeat(100_000);
    let mut opened = 0;
    for value in random.chain([deep]) {
        let header =
            format!(r#"{{"w":{{"dtype":"F32","shape":[0],"data_offsets":[0,0],"other":[{value}]}}}}"#);
        let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
        match (serde_json::from_str::<&RawValue>(&header), Archive::from_bytes(file)) {
            (Ok(_), Ok(_)) => opened += 1,
            (Err(_), Err(error)) => assert!(error.to_string().contains("is not valid JSON"), "{error}"),
            (theirs, ours) => panic!("{header}: {theirs:?}, but {:?}", ours.err()),
        }
    }
    assert!(opened > 200, "only {opened} headers were valid");
}

#[test]
fn an_error_says_where_the_text_goes_wrong() {
    let folder = tempfile::tempdir().unwrap();
    let (path, text) =
        (folder.path().join("x.safetensors.index.json"), "{\n  \"weight_map\": {}\n  \"more\": 1\n}");
    fs::write(&path, text).unwrap();
    let error = Archive::open(&path).unwrap_err().to_string();
    assert!(error.contains("is not valid JSON") && error.contains("at line 3 column 3"), "{error}");
}

#[test]
fn headers_and_indexes_are_written_to_the_byte_as_serde_json_would() {
    let folder = tempfile::tempdir().unwrap();
    let name: String = ('\0'..='\u{a0}').chain(['é', '😀']).collect();
    let (single, index) =
        (folder.path().join("x.safetensors"), folder.path().join("y.safetensors.index.json"));
    let mut writer = ArchiveWriter::new();
    writer.add(&name, &ones(F)).add("b", &ones(F));
    writer.save(&single).unwrap();
    writer.save_sharded(&index, 1).unwrap();

    let bytes = fs::read(&single).unwrap();
    let header = str::from_utf8(&bytes[8..bytes.len() - 16]).unwrap().trim_end();
    let parsed: Value = serde_json::from_str(header).unwrap();
    assert_eq!(header, parsed.to_string());
    assert_eq!(parsed[&name], json!({ "dtype": "F32", "shape": [2], "data_offsets": [0, 8] }));
    let text = fs::read_to_string(&index).unwrap();
    assert_eq!(text, format!("{:#}\n", serde_json::from_str::<Value>(&text).unwrap()));
    for path in [single, index] {
        assert_eq!(Archive::open(path).unwrap().get::<(F,), f32>(&name).unwrap().to_vec(), [1.0; 2]);
    }
}

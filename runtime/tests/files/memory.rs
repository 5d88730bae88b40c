//! Opening a file takes at most 10 times the memory of its headers, however they are bloated.

use std::fs;
use std::path::Path;

use shapewise::prelude::*;

use crate::support::*;

const COUNT: usize = 30_000;
const EMPTY: &str = r#"{"dtype":"","shape":[],"data_offsets":[0,0]}"#;

fn peak<T>(f: impl FnOnce() -> T) -> (T, usize) {
    let mut outcome = None;
    let counted = allocation_counter::measure(|| outcome = Some(f()));
    (outcome.unwrap(), counted.bytes_max as usize)
}

/// `expected` is the number of entries, or words of the refusal.
#[track_caller]
fn assert_lean(path: &Path, file: impl AsRef<[u8]>, expected: Result<usize, &str>) {
    fs::write(path, &file).unwrap();
    let (outcome, bytes) = peak(|| Archive::open(path));
    let len = file.as_ref().len();
    assert!(bytes <= 10 * len, "{bytes} bytes for a file of {len}");
    match (outcome.map(|archive| archive.entries().len()).map_err(|error| error.to_string()), expected) {
        (Err(message), Err(words)) => assert!(message.contains(words) && message.len() < 10_000, "{message}"),
        (outcome, expected) => assert_eq!(outcome, expected.map_err(String::from)),
    }
}

/// `COUNT` items, made from different names of three letters.
fn many(item: impl Fn(&str) -> String) -> String {
    let name = |at: usize| {
        [at / 1296, at / 36 % 36, at % 36].map(|digit| char::from_digit(digit as u32, 36).unwrap())
    };
    (0..COUNT).map(|at| item(&String::from_iter(name(at)))).collect::<Vec<_>>().join(",")
}

#[test]
fn safetensors_headers() {
    let path = scratch("lean-safetensors").join("x");
    let check =
        |fields: String, expected| assert_lean(&path, safetensors(&format!("{{{fields}}}"), &[]), expected);
    let with_field =
        |field: String| format!(r#""x":{{"dtype":"U8","shape":[0],"data_offsets":[0,0],{field}}}"#);
    let with_axes = |axes: String| {
        format!(
            r#""x":{EMPTY},"__metadata__":{{"shapewise.format":"1","shapewise.axes":{:?}}}"#,
            format!("{{{axes}}}")
        )
    };
    let (ones, unprintable) = (many(|_| "1".into()), "\x7f".repeat(COUNT * 10));

    check(with_field(format!(r#""notes":[{}]"#, many(|_| r#"{"a":0}"#.into()))), Ok(1));
    check(with_field(format!(r#""notes":{}{}"#, "[".repeat(COUNT), "]".repeat(COUNT))), Ok(1));
    check(with_field(many(|name| format!(r#""{name}":0"#))), Ok(1));
    check(many(|name| format!(r#""{name}":{EMPTY}"#)), Ok(COUNT));
    let deep = format!(r#"{{"dtype":"U8","shape":[0{}],"data_offsets":[0,0]}}"#, ",1".repeat(63));
    check(many(|name| format!(r#""{name}":{deep}"#)), Ok(COUNT));
    check(many(|name| format!(r#""{name}":0"#)), Err("header"));
    check(format!(r#""x":{{"dtype":"U8","shape":[{ones}],"data_offsets":[0,0]}}"#), Err("`shape`"));
    check(format!(r#""x":{{"dtype":"U8","shape":[],"data_offsets":[{ones}]}}"#), Err("`data_offsets`"));
    check(format!(r#""x":{{"dtype":"{unprintable}","shape":[],"data_offsets":[0,0]}}"#), Ok(1));
    check(format!(r#""{unprintable}":"{unprintable}""#), Err("header"));

    check(format!(r#""__metadata__":{{{}}}"#, many(|name| format!(r#""{name}":"""#))), Ok(0));
    check(format!(r#""__metadata__":{{"{unprintable}":[{ones}]}}"#), Err("not a string"));
    check(format!(r#""__metadata__":{{"shapewise.format":"{unprintable}"}}"#), Err("update"));
    check(with_axes(many(|name| format!(r#""{name}":[]"#))), Ok(1));
    check(with_axes(format!(r#""x":[{}]"#, many(|_| r#""""#.into()))), Err("do not fit"));
}

#[test]
fn shard_indexes() {
    let folder = scratch("lean-index");
    fs::write(folder.join("a"), safetensors(&format!(r#"{{"x":{EMPTY}}}"#), &[])).unwrap();
    let check =
        |fields: String, expected| assert_lean(&folder.join("index"), format!("{{{fields}}}"), expected);
    let notes = many(|_| r#"{"a":0}"#.into());
    check(format!(r#""metadata":[{notes}],"weight_map":{{"x":"a"}}"#), Ok(1));
    check(format!(r#""weight_map":{{"x":[{notes}]}}"#), Err("not a file name"));
    check(format!(r#""weight_map":{{{}}}"#, many(|name| format!(r#""{name}":"a""#))), Err("does not hold"));
    check(format!(r#""weight_map":{{{}}}"#, many(|name| format!(r#""x":"{name}""#))), Err("find the shard"));
}

#[test]
fn numpy_headers_and_zip_directories() {
    let path = scratch("lean-numpy").join("x");
    let ones = many(|_| "1".into());
    assert_lean(&path, npy_of("|u1", &format!("({ones})"), &[0]), Err("30000 axes"));
    assert_lean(&path, npy_of("|u1", &format!("(), 'notes': [{ones}]"), &[0]), Ok(1));

    let names = many(str::to_owned);
    let members: Vec<_> = names.split(',').map(|name| (name.as_bytes(), &[][..])).collect();
    assert_lean(&path, stored_zip(&members), Ok(COUNT));
    let deep = npy_of("|u1", &format!("({})", "0,".repeat(64)), &[]);
    assert_lean(
        &path,
        zip_of(&miniz_oxide::deflate::compress_to_vec(&deep, 6), deep.len(), 0, 3_000),
        Ok(3_000),
    );
}

#[test]
fn gguf_headers() {
    let (path, names) = (scratch("lean-gguf").join("x"), many(str::to_owned));
    let keys: Vec<_> = names.split(',').map(|name| (name, 7, &[0][..])).collect();
    assert_lean(&path, gguf(&keys, &[], 0), Ok(0));
    let tensors: Vec<_> = names.split(',').map(|name| (name, &[0][..], 0, 0)).collect();
    assert_lean(&path, gguf(&[], &tensors, 0), Ok(COUNT));
    let flags = [&7u32.to_le_bytes()[..], &(COUNT as u64).to_le_bytes(), &[0; COUNT]].concat();
    assert_lean(&path, gguf(&[("flags", 9, &flags)], &[], 0), Ok(0));
}

#[test]
fn a_large_file_is_not_read_to_open_it_nor_held_twice_to_load_it() {
    const BYTES: usize = 16 << 20;
    let folder = scratch("lean-data");
    let x = arange(N::of(BYTES / 4));
    save_npy(folder.join("x.npy"), &x).unwrap();
    for file in ["x.npz", "x.safetensors"] {
        ArchiveWriter::new().add("x", &x).save(folder.join(file)).unwrap();
    }
    for file in listing(&folder) {
        let (archive, to_open) = peak(|| Archive::open(folder.join(&file)).unwrap());
        let (loaded, to_load) = peak(|| archive.get::<(N,), f32>("x").unwrap());
        assert!(to_open < BYTES / 10 && to_load < BYTES * 3 / 2, "{file}: {to_open} and {to_load} bytes");
        assert_close!(loaded, x);
    }
}

//! Axes, folders and hand-assembled files that the tests share.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use shapewise::prelude::*;
use shapewise::{ErrorKind, Result};

axes! { pub N, pub M, pub Row = 2, pub Col = 3, pub Depth = 4 }

pub const GRID: [f32; 6] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/fixtures").join(name)
}

pub fn fixture_bytes(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

/// An empty folder for one test.
pub fn scratch(test: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("files").join(test);
    drop(fs::remove_dir_all(&folder));
    fs::create_dir_all(&folder).unwrap();
    folder
}

pub fn listing(folder: &Path) -> Vec<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string().unwrap();
    let mut names: Vec<String> = fs::read_dir(folder).unwrap().map(name).collect();
    names.sort();
    names
}

#[track_caller]
pub fn assert_refused<T: Debug>(outcome: Result<T>, kind: ErrorKind, words: &[&str]) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{words:?} are not all in: {error}");
}

/// The elements of a stored tensor of any rank, in row-major order.
pub fn values<E: Element>(archive: &Archive, name: &str) -> Vec<E> {
    archive.get_any(name).unwrap().flatten(N).unwrap().to_vec()
}

pub fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    let len = u16::try_from(header.len()).unwrap().to_le_bytes();
    [b"\x93NUMPY\x01\x00", &len[..], header.as_bytes(), data].concat()
}

pub fn npy_of(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy(&format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}"), data)
}

pub fn safetensors(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

/// A zip archive whose one deflated member, `x.npy`, holds `member` and claims `claimed` bytes.
pub fn deflated_zip(member: &[u8], claimed: usize) -> Vec<u8> {
    let checksum = rawzip::crc32(&member[..claimed.min(member.len())]);
    zip_of(&miniz_oxide::deflate::compress_to_vec(member, 6), claimed, checksum, 1)
}

/// A zip archive with `copies` members, `x.npy`, `x1.npy` and so on, each of which is this deflate stream.
pub fn zip_of(stream: &[u8], claimed: usize, checksum: u32, copies: usize) -> Vec<u8> {
    let mut zip = rawzip::ZipArchiveWriter::new(Vec::new());
    for copy in 0..copies {
        let name = if copy == 0 { "x.npy".into() } else { format!("x{copy}.npy") };
        let file = zip.new_file(name.as_str()).compression_method(rawzip::CompressionMethod::DEFLATE);
        let (mut entry, _) = file.start().unwrap();
        std::io::Write::write_all(&mut entry, stream).unwrap();
        entry.finish(rawzip::DataDescriptorOutput::new(checksum, claimed as u64)).unwrap();
    }
    zip.finish().unwrap()
}

/// A zip archive of stored members, with their names byte for byte and no flag set.
pub fn stored_zip(members: &[(&[u8], &[u8])]) -> Vec<u8> {
    let word = |number: usize| u32::try_from(number).unwrap().to_le_bytes();
    let (mut body, mut directory) = (Vec::new(), Vec::new());
    for (name, bytes) in members {
        // The version, flags, method, time and date; the checksum; both sizes; the lengths of the name and the extras.
        let (checksum, len) = (rawzip::crc32(bytes).to_le_bytes(), word(bytes.len()));
        let common = [&b"\x14\0\0\0\0\0\0\0\x21\0"[..], &checksum, &len, &len, &word(name.len())].concat();
        directory.extend([&b"PK\x01\x02\x14\0"[..], &common, &[0; 10], &word(body.len()), name].concat());
        body.extend([&b"PK\x03\x04"[..], &common, name, bytes].concat());
    }
    let count = u16::try_from(members.len()).unwrap().to_le_bytes();
    let end =
        [&b"PK\x05\x06\0\0\0\0"[..], &count, &count, &word(directory.len()), &word(body.len()), &[0; 2]];
    [body, directory, end.concat()].concat()
}

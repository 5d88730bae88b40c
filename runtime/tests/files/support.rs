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

/// A file that `make_model_fixtures.py` wrote.
pub fn model(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/models").join(name)
}

pub fn model_bytes(name: &str) -> Vec<u8> {
    fs::read(model(name)).unwrap()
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
    let name = |copy| if copy == 0 { "x.npy".into() } else { format!("x{copy}.npy") };
    zip_of_streams((0..copies).map(|copy| (name(copy), stream, claimed, checksum)))
}

/// A zip archive of deflate streams, each with its name, and the length and the checksum that it claims.
pub fn zip_of_streams(members: impl IntoIterator<Item = (String, impl AsRef<[u8]>, usize, u32)>) -> Vec<u8> {
    let mut zip = rawzip::ZipArchiveWriter::new(Vec::new());
    for (name, stream, claimed, checksum) in members {
        let file = zip.new_file(name.as_str()).compression_method(rawzip::CompressionMethod::DEFLATE);
        let (mut entry, _) = file.start().unwrap();
        std::io::Write::write_all(&mut entry, stream.as_ref()).unwrap();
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

/// The names and the bytes of a zip archive's stored members.
pub fn members_of(file: &[u8]) -> Vec<(String, &[u8])> {
    let zip = rawzip::ZipArchive::from_slice(file).unwrap();
    let member = |record: rawzip::ZipFileHeaderRecord| {
        let (start, end) = zip.get_entry(record.wayfinder()).unwrap().compressed_data_range();
        (
            String::from_utf8_lossy(record.file_path().as_ref()).into_owned(),
            &file[start as usize..end as usize],
        )
    };
    zip.entries().map(|record| member(record.unwrap())).collect()
}

/// A GGUF file. A key has its type and its value's bytes, and a tensor its sizes, innermost first, its type and its offset.
pub fn gguf(keys: &[(&str, u32, &[u8])], tensors: &[(&str, &[u64], u32, u64)], data_bytes: usize) -> Vec<u8> {
    let count = |count: usize| (count as u64).to_le_bytes();
    let mut file = [&b"GGUF\x03\0\0\0"[..], &count(tensors.len()), &count(keys.len())].concat();
    for (key, kind, value) in keys {
        file.extend([&count(key.len())[..], key.as_bytes(), &kind.to_le_bytes(), value].concat());
    }
    for (name, sizes, kind, offset) in tensors {
        file.extend([&count(name.len())[..], name.as_bytes(), &(sizes.len() as u32).to_le_bytes()].concat());
        file.extend(
            sizes
                .iter()
                .flat_map(|size| size.to_le_bytes())
                .chain(kind.to_le_bytes())
                .chain(offset.to_le_bytes()),
        );
    }
    file.resize(file.len().next_multiple_of(32) + data_bytes, 0);
    file
}

/// A PyTorch checkpoint with this pickle, and the storage `0`, which holds [`GRID`].
pub fn checkpoint(pickle: &[u8]) -> Vec<u8> {
    stored_zip(&[(b"a/data.pkl", pickle), (b"a/data/0", GRID.map(f32::to_le_bytes).as_flattened())])
}

/// The pickle of a tensor of `f32`.
pub fn pickled_tensor(storage: &str, offset: i64, sizes: &[i64], strides: &[i64]) -> Vec<u8> {
    let number = |number: &i64| [&b"\x8a\x08"[..], &number.to_le_bytes()].concat();
    let tuple =
        |numbers: &[i64]| [&b"("[..], &Vec::from_iter(numbers.iter().flat_map(number)), b"t"].concat();
    let start = b"ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nFloatStorage\nU";
    let key = [&[storage.len() as u8][..], storage.as_bytes(), b"tQ"].concat();
    [&start[..], &key, &number(&offset), &tuple(sizes), &tuple(strides), b"tR."].concat()
}

/// Checkpoints that would take all the time or memory that there is, or read out of bounds, with words of their refusal.
pub fn hostile_checkpoints() -> Vec<(Vec<u8>, &'static str)> {
    let tensor = pickled_tensor("0", 0, &[1; 64], &[0; 64]);
    let (call, tensor) = (&tensor[..tensor.len() - 2], &tensor[..tensor.len() - 1]);
    let doubled = |first: &[u8]| [first, &b"q\0h\0\x86".repeat(60), b"."].concat();
    let pickles = [
        (pickled_tensor("0", 1, &[6], &[1]), "reach past"),
        (pickled_tensor("0", i64::MAX, &[1], &[1]), "reach past"),
        (pickled_tensor("0", 0, &[3, 3], &[i64::MAX, i64::MAX]), "reach past"),
        (pickled_tensor("0", 0, &[1 << 40, 1 << 40], &[0, 0]), "overflow"),
        (pickled_tensor("0", 0, &[1 << 40], &[0]), "repeats 1 elements"),
        (pickled_tensor("0", 5, &[2], &[-1]), "arguments"),
        (pickled_tensor("0", 0, &[2], &[]), "arguments"),
        (pickled_tensor("../0", 0, &[2], &[1]), "missing"),
        (b"]q\0h\0a.".to_vec(), "hold themselves"),
        (b"}q\0K\0h\0s.".to_vec(), "hold themselves"),
        ([&b")"[..], &[0x85; 500_000], b"."].concat(), "nest"),
        (doubled(b"N"), "repeats its contents"),
        (doubled(tensor), "repeats its contents"),
        (
            [&b"(X\0\0\x10\0"[..], &[b'a'; 1 << 20], b"q\0", &b"h\0".repeat(100_000), b"t."].concat(),
            "repeats its contents",
        ),
        ([call, b"q\x010q\0", &b"h\0h\x01R".repeat(200_000)].concat(), "limit"),
        (vec![b']'; 3 << 20], "instructions"),
        (b"X\xff\xff\xff\xff.".to_vec(), "ends too soon"),
        (b"Nr\xff\xff\xff\xffj\xfe\xff\xff\xff.".to_vec(), "damaged"),
    ];
    let (bomb, len) = (miniz_oxide::deflate::compress_to_vec(&vec![b'N'; 33 << 20], 1), 33 << 20);
    let files = pickles.into_iter().map(|(pickle, words)| (checkpoint(&pickle), words));
    files.chain([(zip_of_streams([("a/data.pkl".into(), &bomb[..], len, 0)]), "limit")]).collect()
}

//! A file that lies or is cut short is refused with its reason, before its claims are believed.

use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::support::*;

#[track_caller]
fn assert_damaged(file: Vec<u8>, words: &[&str]) {
    assert_refused(Archive::from_bytes(file), ErrorKind::Format, words);
}

#[test]
fn every_truncation_is_refused_on_opening() {
    for name in
        ["f4.npy", "version-2.npy", "stored.npz", "deflated.npz", "format-1.npz", "format-1.safetensors"]
    {
        let whole = fixture_bytes(name);
        for len in 1..whole.len() {
            assert_damaged(whole[..len].to_vec(), &["truncated"]);
        }
    }
    assert_damaged(Vec::new(), &["empty"]);
}

#[test]
fn npy_headers_that_lie() {
    assert_damaged(npy_of("<f4", "(1000000, 1000000)", &[0; 8]), &["claims 4000000000000 bytes", "holds 8"]);
    for shape in ["(4294967296, 4294967296)", "(4611686018427387904,)", "(0, 4294967296, 4294967296)"] {
        assert_damaged(npy_of("<f4", shape, &[]), &["overflow"]);
    }
    assert_damaged(npy_of("<f4", "(99999999999999999999999,)", &[]), &["fits in usize"]);
    assert_damaged(npy_of("<f4", "(-1,)", &[]), &["the size -1"]);
    assert_damaged(npy_of("<f4", &"(".repeat(60_000), &[]), &["nests"]);
    assert_damaged(npy("{'descr': '<f4', 'shape': ()}", &[0; 4]), &["no `fortran_order`"]);
    assert_damaged(npy("{'descr': '<f4' 'shape': ()}", &[0; 4]), &["expected `,`"]);
    assert_damaged(b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), &["4294967295", "limit"]);
    assert_damaged(b"\x93NUMPY\x04\x00\x00\x00\x00\x00".to_vec(), &["version 4.0"]);
}

#[test]
fn safetensors_headers_that_lie() {
    let one =
        |shape: &str, offsets: &str| format!(r#"{{"dtype":"F32","shape":{shape},"data_offsets":{offsets}}}"#);
    let file =
        |shape, offsets, held| safetensors(&format!(r#"{{"w":{}}}"#, one(shape, offsets)), &vec![0; held]);
    assert_damaged(
        file("[1000000000000]", "[0,4000000000000]", 8),
        &["`w`", "truncated", "4000000000000", "holds 8"],
    );
    assert_damaged(file("[3]", "[0,8]", 8), &["`w`", "take 12 bytes", "give 8"]);
    assert_damaged(file("[4294967296,4294967296]", "[0,0]", 0), &["overflow"]);
    assert_damaged(file("[-2]", "[0,8]", 8), &["`shape`"]);
    assert_damaged(file("[2]", "[8,0]", 8), &["`data_offsets`"]);
    assert_damaged(file("[2]", "[4,12]", 12), &["starts at byte 4"]);
    assert_damaged(file("[2]", "[0,8]", 9), &["take 8 bytes", "holds 9"]);
    let overlapping = format!(r#"{{"a":{},"b":{}}}"#, one("[2]", "[0,8]"), one("[2]", "[4,12]"));
    assert_damaged(safetensors(&overlapping, &[0; 12]), &["`b`", "ends at 8"]);
    assert_damaged([&[0xF0; 8], &b"{\"w\""[..]].concat(), &["header claims 17361641481138401520 bytes"]);
    assert_damaged(safetensors(&format!("{{\"w\":{}", "[".repeat(100_000)), &[]), &["JSON"]);

    let recorded = |version, axes| {
        let metadata = format!(r#"{{"shapewise.format":"{version}","shapewise.axes":{axes:?}}}"#);
        safetensors(&format!(r#"{{"__metadata__":{metadata},"w":{}}}"#, one("[1]", "[0,4]")), &[0; 4])
    };
    assert_damaged(recorded(2, "{}"), &["format \"2\"", "update"]);
    assert_damaged(recorded(1, "[1]"), &["shapewise.axes"]);
    assert_damaged(recorded(1, r#"{"w":["A","B"]}"#), &["`w`", "do not fit"]);
}

#[test]
fn only_whole_arrays_may_follow_an_array() {
    let (first, second) = (npy_of("|u1", "(2,)", &[1, 2]), fixture_bytes("f8.npy"));
    let forms = |rest: &[u8]| {
        let file = [&first, rest].concat();
        [stored_zip(&[(b"x.npy", &file)]), deflated_zip(&file, file.len()), file]
    };
    let path = scratch("appended").join("x.npy");
    for rest in [second.clone(), second.repeat(3), npy_of("|O", "()", b"a pickle")] {
        for file in forms(&rest) {
            std::fs::write(&path, file).unwrap();
            assert_eq!(values::<u8>(&Archive::open(&path).unwrap(), "x"), [1, 2]);
        }
    }
    let cut = &second[..second.len() - 1];
    for rest in [&[3][..], &[0; 600], b"\x93NUMPY", cut, &[&second[..], &[3]].concat()] {
        let words = ["longer than its header", &format!("the {} bytes left over", rest.len())];
        forms(rest).into_iter().for_each(|file| assert_damaged(file, &words));
        std::fs::write(&path, [&first, rest].concat()).unwrap();
        assert_refused(shapewise::load_npy_any(&path), ErrorKind::Format, &words);
    }
    // A recorder that never went back to its header.
    assert_damaged(npy_of("<f4", "(0, 3)", &[0; 24]), &["claims 0 bytes", "holds 24"]);
}

#[test]
fn a_key_may_not_be_repeated() {
    let x = r#""x":{"dtype":"U8","shape":[4],"data_offsets":[0,4]}"#;
    let axes = r#""shapewise.format":"1","shapewise.axes":"{\"x\":[\"A\"],\"x\":[\"B\"]}""#;
    for (fields, key) in [
        (format!(r#"{x},"x":{{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}"#), "`x`"),
        (format!(r#"{x},{}"#, x.replace("x", r"\u0078")), "`x`"),
        (x.replace(r#""dtype""#, r#""dtype":"I8","dtype""#), "`dtype`"),
        (x.replace(r#""shape""#, r#""shape":[2,2],"shape""#), "`shape`"),
        (x.replace(r#""data_offsets""#, r#""data_offsets":[4,8],"data_offsets""#), "`data_offsets`"),
        (format!(r#""__metadata__":{{"a":"1"}},{x},"__metadata__":{{}}"#), "`__metadata__`"),
        (format!(r#""__metadata__":{{"epoch":"1","epoch":"2"}},{x}"#), "\"epoch\""),
        (format!(r#""__metadata__":{{{axes}}},{x}"#), "`shapewise.axes`"),
    ] {
        assert_damaged(safetensors(&format!("{{{fields}}}"), &[0; 4]), &["duplicate", key]);
    }
    for (key, value) in [("descr", "'|i1'"), ("fortran_order", "True"), ("shape", "(2, 2)")] {
        let file = npy_of("|u1", &format!("(4,), \"{key}\": {value}"), &[0; 4]);
        assert_damaged(deflated_zip(&file, file.len()), &["duplicate", key]);
        assert_damaged(file, &["duplicate", key]);
    }
    let member = fixture_bytes("f4.npy");
    for twin in [&b"x.npy"[..], b"x"] {
        assert_damaged(stored_zip(&[(b"x.npy", &member), (twin, &member)]), &["duplicate", "`x`"]);
    }
    let (mut commented, comment) = (stored_zip(&[(b"x.npy", &member)]), br#"shapewise {"a":"1","a":"2"}"#);
    *commented.last_chunk_mut().unwrap() = (comment.len() as u16).to_le_bytes();
    assert_damaged([&commented, &comment[..]].concat(), &["duplicate", "\"a\""]);
}

#[test]
fn compressed_members_that_lie() {
    let honest = npy_of("|u1", "(4,)", &[1, 2, 3, 4]);
    let get = |zip| Archive::from_bytes(zip).unwrap().get_any("x");
    assert_eq!(get(deflated_zip(&honest, honest.len())).unwrap().sizes(), [4]);

    let bomb = [honest.clone(), vec![0; 8 << 20]].concat();
    assert_refused(
        get(deflated_zip(&bomb, honest.len())),
        ErrorKind::Format,
        &["`x`", "inflates to more than"],
    );
    assert_damaged(deflated_zip(&bomb, bomb.len()), &["claims 4 bytes", "holds 8388612"]);
    let short = &honest[..honest.len() - 1];
    assert_refused(get(deflated_zip(short, honest.len())), ErrorKind::Format, &["inflates to less"]);

    let boast = npy_of("|u1", "(1099511627776,)", &[]);
    assert_damaged(deflated_zip(&boast, boast.len() + (1 << 40)), &["cannot hold"]);
    assert_damaged(deflated_zip(&boast, boast.len()), &["claims 1099511627776 bytes"]);
}

#[test]
fn zip_members_cannot_share_their_bytes() {
    let noise: Vec<u8> = (0..4096).map(|at| shapewise_kernels::random_bits(0, at) as u8).collect();
    let member = npy_of("|u1", "(4096,)", &noise);
    let file = deflated_zip(&member, member.len());
    // The directory's one record, once more under another name.
    let find = |magic: &[u8]| file.windows(4).rposition(|bytes| bytes == magic).unwrap();
    let (start, end) = (find(b"PK\x01\x02"), find(b"PK\x05\x06"));
    let (mut second, mut ending) = (file[start..end].to_vec(), file[end..].to_vec());
    second[46] = b'y';
    (ending[8], ending[10], ending[12]) = (2, 2, 2 * ending[12]);
    assert_damaged([&file[..end], &second, &ending].concat(), &["`y`", "overlap"]);
}

#[test]
fn a_flipped_bit_in_a_zip_member_is_noticed() {
    let mut file = fixture_bytes("stored.npz");
    let first_element = file.windows(6).position(|bytes| bytes == b"\x93NUMPY").unwrap() + 128;
    file[first_element] ^= 1;
    assert_refused(
        Archive::from_bytes(file).unwrap().get_any("grid"),
        ErrorKind::Format,
        &["`grid`", "checksum"],
    );
}

#[test]
fn other_kinds_of_file_are_named() {
    assert_damaged(b"version https://git-lfs.github.com/spec/v1\n".to_vec(), &["git lfs pull"]);
    assert_damaged(b"<!DOCTYPE html>".to_vec(), &["web page"]);
    assert_damaged(b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9".to_vec(), &["pickle"]);
    assert_damaged(b"{\"n_head\": 12}".to_vec(), &["weight_map"]);
    assert_damaged(b"1.0,2.0,3.0\n".to_vec(), &["not a .npy", "text that starts with \"1.0,2.0"]);
    assert_damaged(b"\xEF\xBB\xBF\n<html>".to_vec(), &["HTML"]);
    let tar = [&b"w.npy"[..], &[0; 252], b"ustar\0"].concat();
    for (start, name) in [
        (&b"tjgg\x03\0\0\0"[..], "GGML"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"\x08\x09\x12\x07pytorch", "ONNX"),
        (b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        (b"\x80\x04\x95\x05\0\0\0\0\0\0\0", "pickle"),
        (b"\x1f\x8b\x08\0\0\0\0\0\x02\xff", "gzip"),
        (b"BZh91AY&SY", "bzip2"),
        (b"\xfd7zXZ\0\0\x04", "xz"),
        (b"\x28\xb5\x2f\xfd\x20\x01", "zstd"),
        (&tar, "tar archive"),
    ] {
        assert_damaged([start, &[0; 32]].concat(), &[name]);
    }
}

#[test]
fn a_safetensors_length_may_look_like_another_format() {
    // These lengths start as gzip, a pickle and an ONNX model do.
    for len in [0x08_8B1F, 0x0280, 0x12_0908] {
        let header = format!("{{}}{}", " ".repeat(len - 2));
        assert_eq!(Archive::from_bytes(safetensors(&header, &[])).unwrap().entries().len(), 0);
    }
}

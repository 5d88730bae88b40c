//! GGUF files and packed weights, against Python's `gguf` and ggml's own quantiser (`make_model_fixtures.py`).

use shapewise::prelude::*;
use shapewise::{DType, ErrorKind};

use crate::support::*;

fn checksum(values: &[f32]) -> String {
    rawzip::crc32(&Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()))).to_string()
}

fn quantized() -> impl Iterator<Item = Packing> {
    Packing::ALL.iter().copied().filter(|packing| packing.is_quantized())
}

#[test]
fn every_format_decodes_to_the_very_bits_that_python_gives() {
    // SAFETY: nothing writes into the fixtures.
    let mapped = unsafe { Archive::map(model("formats.gguf")) };
    for file in [Archive::open(model("formats.gguf")).unwrap(), mapped.unwrap()] {
        for &packing in Packing::ALL {
            let name = packing.name().to_uppercase();
            let (packed, expected) =
                (file.get_packed::<M, N>(&name).unwrap(), &file.metadata()[&format!("crc.{name}")]);
            assert_eq!((packed.packing(), packed.len(M)), (packing, 19));
            assert_eq!(file.entry(&name).unwrap().stored_type(), packing.name());
            assert_eq!(&checksum(&packed.unpack().to_vec()), expected, "{name}");
            assert_eq!(&checksum(&file.get_cast::<(M, N), f32>(&name).unwrap().to_vec()), expected, "{name}");
        }
    }
}

#[test]
fn quantising_gives_what_ggml_gives_or_for_long_blocks_no_more_error() {
    let file = Archive::open(model("formats.gguf")).unwrap();
    let weights: Tensor![M, N] = file.get("weights").unwrap();
    for packing in quantized() {
        let ours = Packed::new(&weights, N, packing).unwrap().unpack();
        let theirs: Tensor![M, N] = file.get(&format!("ggml.{packing}")).unwrap();
        if packing.block_len() == 32 {
            assert_eq!(ours.to_vec(), theirs.to_vec(), "{packing}");
            continue;
        }
        let [ours, theirs] =
            [ours, theirs].map(|found| tensor!((found - weights).square().mean(N).sqrt()).to_vec());
        assert!(
            ours[..12].iter().sum::<f32>() <= theirs[..12].iter().sum(),
            "{packing}: {ours:?}, {theirs:?}"
        );
        assert!(
            ours.iter().zip(&theirs).all(|(ours, theirs)| *ours <= 1.1 * theirs + 5e-4),
            "{packing}: {ours:?}, {theirs:?}"
        );
    }
}

#[test]
fn metadata_of_every_type_is_text() {
    let mut file = Archive::open(model("small.gguf")).unwrap();
    #[rustfmt::skip]
    let expected = [
        ("uint8", "255"), ("int8", "-128"), ("uint16", "65535"), ("int16", "-32768"), ("uint32", "4294967295"),
        ("int32", "-2147483648"), ("uint64", "18446744073709551615"), ("int64", "-9223372036854775808"),
        ("float32", "1e-5"), ("float64", "-Infinity"), ("bool", "true"), ("string", "naïve \"30\"\n"),
        ("nested", "[[1,2],[3]]"), ("general.architecture", "test"),
    ];
    for (key, text) in expected {
        assert_eq!(file.metadata()[key], text);
    }
    assert_eq!(serde_json::from_str::<Vec<String>>(&file.metadata()["strings"]).unwrap(), ["a", "\"", "é\n"]);
    assert_eq!(file.metadata().clone(), file.take_metadata());
    assert!(file.metadata().is_empty() && file.get_any("last").is_ok());
}

#[test]
fn other_types_and_ranks_load_or_are_refused_by_name() {
    let file = Archive::open(model("small.gguf")).unwrap();
    for name in ["i1", "i2", "i4", "i8", "f8"] {
        assert_eq!(file.get_cast::<(Row, Col), f32>(name).unwrap().to_vec(), GRID);
    }
    let cube = file.entry("cube").unwrap();
    assert_eq!((cube.sizes(), cube.element_type()), (&[2, 3, 32][..], Some(DType::F32)));
    assert_eq!(checksum(&values(&file, "cube")), file.metadata()["crc.cube"]);
    assert_refused(file.get_packed::<M, N>("cube"), ErrorKind::Shape, &["rank is 3"]);
    assert_refused(file.get_packed::<Row, N>("last"), ErrorKind::Shape, &["`Row` is 32"]);
    assert_refused(file.get_packed::<M, N>("i4"), ErrorKind::ElementType, &["i32", "only floats"]);
    assert_refused(file.get_packed::<M, N>("Q2_K"), ErrorKind::ElementType, &["Q2_K blocks", "Q4_K"]);

    for listed in serde_json::from_str::<Vec<String>>(&file.metadata()["types"]).unwrap() {
        let (number, name) = listed.split_once(' ').unwrap();
        let one = Archive::from_bytes(gguf(&[], &[("x", &[256], number.parse().unwrap(), 0)], 2048)).unwrap();
        assert_eq!(one.entry("x").unwrap().stored_type().split(' ').next().unwrap().to_uppercase(), name);
    }
}

#[test]
fn every_truncation_is_refused() {
    let whole = model_bytes("small.gguf");
    for len in 4..whole.len() {
        assert_refused(Archive::from_bytes(whole[..len].to_vec()), ErrorKind::Format, &["truncated"]);
    }
}

#[test]
fn false_claims_are_refused() {
    let (huge, word) = (u64::MAX.to_le_bytes(), |number: u32| number.to_le_bytes());
    let versioned = |version: [u8; 4]| [&b"GGUF"[..], &version, &[0; 16]].concat();
    let deep = [&word(9)[..], &1u64.to_le_bytes()].concat().repeat(10_000);
    for (file, words) in [
        (versioned(word(1)), "version 1"),
        (versioned(3u32.to_be_bytes()), "big-endian"),
        ([&b"GGUF"[..], &word(3), &huge, &[0; 8]].concat(), "tensors"),
        ([&b"GGUF"[..], &word(3), &[0; 8], &huge].concat(), "metadata keys"),
        (gguf(&[("a", 8, &huge)], &[], 0), "bytes of text"),
        (gguf(&[("a", 9, &[&word(4)[..], &huge].concat())], &[], 0), "items of an array"),
        (gguf(&[("a", 9, &deep)], &[], 0), "nest"),
        (gguf(&[("a", 13, &[0])], &[], 0), "type 13"),
        (gguf(&[("a", 0, &[0]), ("a", 0, &[1])], &[], 0), "duplicate key"),
        (gguf(&[("general.alignment", 4, &word(0))], &[], 0), "power of two"),
        (gguf(&[], &[("x", &[1; 9], 0, 0)], 32), "9 axes"),
        (gguf(&[], &[("x", &[1 << 40, 1 << 40], 0, 0)], 32), "overflow"),
        (gguf(&[], &[("x", &[1 << 40, 1 << 40], 2, 0)], 32), "overflow"),
        (gguf(&[], &[("x", &[33], 2, 0)], 64), "blocks of 32"),
        (gguf(&[], &[("x", &[], 2, 0)], 64), "blocks of 32"),
        (gguf(&[], &[("x", &[1], 0, 4)], 32), "multiple of 32"),
        (gguf(&[], &[("x", &[1], 0, u64::MAX - 31)], 32), "truncated"),
        (gguf(&[], &[("x", &[9], 0, 0), ("y", &[1], 0, 32)], 64), "before it ends"),
        (gguf(&[], &[("x", &[1], 0, 0), ("x", &[1], 0, 32)], 64), "duplicate"),
    ] {
        assert_refused(Archive::from_bytes(file), ErrorKind::Format, &[words]);
    }
    // An empty tensor may claim any other size, and takes no time.
    let empty =
        Archive::from_bytes(gguf(&[], &[("x", &[0, 1 << 50], 2, 0), ("y", &[1 << 50, 0], 2, 0)], 0)).unwrap();
    for name in ["x", "y"] {
        assert_eq!(empty.get::<(M, N), f32>(name).unwrap().element_count(), 0);
        assert_eq!(empty.get_packed::<M, N>(name).unwrap().unpack().element_count(), 0);
    }
}

#[test]
fn packed_weights_come_back_from_every_kind_of_file() {
    let (source, folder) = (Archive::open(model("formats.gguf")).unwrap(), scratch("packed"));
    for &packing in Packing::ALL {
        let packed: Packed<M, N> = source.get_packed(&packing.name().to_uppercase()).unwrap();
        let mut writer = ArchiveWriter::new();
        writer.add_packed("w", &packed);
        let [whole, index, zipped, deflated] =
            ["w.safetensors", "w.safetensors.index.json", "w.npz", "small.npz"].map(|name| folder.join(name));
        let mut saves = vec![(writer.save(&whole), whole), (writer.save_sharded(&index, 10), index)];
        if packing != Packing::BF16 {
            saves.extend([(writer.save(&zipped), zipped), (writer.save_compressed(&deflated), deflated)]);
        }
        for (outcome, path) in saves {
            let file = outcome.and_then(|()| Archive::open(path)).unwrap();
            let back: Packed<M, N> = file.get_packed("w").unwrap();
            assert_eq!((back.packing(), back.unpack().to_vec()), (packing, packed.unpack().to_vec()));
            assert!(file.metadata().is_empty());
            match file.get_packed::<N, M>("w") {
                Ok(turned) if !packing.is_quantized() => assert_close!(turned.unpack(), packed.unpack()),
                refused => assert_refused(refused, ErrorKind::Shape, &["blocks lie along `N`, not `M`"]),
            }
        }
        // Only a quantised matrix needs the later format.
        let header =
            String::from_utf8_lossy(&std::fs::read(folder.join("w.safetensors")).unwrap()).into_owned();
        assert!(
            header.contains(&format!(r#""shapewise.format":"{}""#, 1 + u8::from(packing.is_quantized())))
        );
    }
}

#[test]
fn format_2_opens_and_its_false_claims_are_refused() {
    let file = Archive::open(model("format-2.safetensors")).unwrap();
    let packed: Packed<M, N> = file.get_packed("weight").unwrap();
    assert_eq!(
        (packed.packing(), checksum(&packed.unpack().to_vec())),
        (Packing::Q4_0, file.metadata()["crc"].clone())
    );
    assert_eq!(file.entry("bytes").unwrap().sizes(), [3, 36]);

    for (format, shape, words) in
        [("Q4_0", "[1,17]", "whole blocks"), ("Q4_0", "[17]", "whole blocks"), ("Q9", "[1,17]", "Q9")]
    {
        let metadata =
            format!(r#"{{"shapewise.format":"2","shapewise.quantized":"{{\"w\":\"{format}\"}}"}}"#);
        let header = format!(
            r#"{{"__metadata__":{metadata},"w":{{"dtype":"U8","shape":{shape},"data_offsets":[0,17]}}}}"#
        );
        assert_refused(Archive::from_bytes(safetensors(&header, &[0; 17])), ErrorKind::Format, &[words]);
    }
}

//! What `torch.save` and `ml_dtypes` wrote (`make_model_fixtures.py`), and pickles that mean harm.

use std::fs;

use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::support::*;

/// The sizes, the element type and the values of each tensor.
fn contents(file: &Archive) -> Vec<String> {
    let describe = |entry: &shapewise::Entry| {
        let tensor = file.get_any(entry.name()).unwrap();
        let (kind, flat) =
            (tensor.element_type(), tensor.cast::<f64>().unwrap().flatten::<_, f64>(N).unwrap());
        format!("{} {:?} {kind} {:?}", entry.name(), entry.sizes(), flat.to_vec())
    };
    file.entries().map(describe).collect()
}

/// The archive as a zip tool would write it again.
fn deflated(file: &[u8]) -> Vec<u8> {
    let stream = |bytes| miniz_oxide::deflate::compress_to_vec(bytes, 6);
    zip_of_streams(
        members_of(file)
            .into_iter()
            .map(|(name, bytes)| (name, stream(bytes), bytes.len(), rawzip::crc32(bytes))),
    )
}

#[test]
fn nested_dictionaries_shared_storage_offsets_and_strides_load_with_pytorchs_values() {
    let expected = contents(&Archive::open(model("nested.safetensors")).unwrap());
    assert!(expected.len() > 40);
    // SAFETY: nothing writes into the fixtures.
    let mapped = unsafe { Archive::map(model("nested.pt")) };
    let zipped_again = Archive::from_bytes(deflated(&model_bytes("nested.pt")));
    for file in
        [Archive::open(model("nested.pt")), Archive::open(model("protocol-5.pt")), mapped, zipped_again]
    {
        let file = file.unwrap();
        assert_eq!(contents(&file), expected);
        #[rustfmt::skip]
        let plain = [
            ("epoch", "12"), ("note", "première"), ("losses", "[0.5,NaN,null,true]"), ("odd.size", "[4,5,6]"),
            ("odd.device", "cpu"), ("odd.dtype", "torch.float16"), ("odd.set", "[3]"), ("odd.seed", "18446744073709551615"),
            ("counts.5", "1"), ("optimizer.param_groups.0.lr", "0.001"), ("optimizer.param_groups.0.betas", "[0.9,0.999]"),
        ];
        plain.into_iter().for_each(|(key, text)| assert_eq!(file.metadata()[key], text));
        for name in ["views.1", "views.2", "more.3"] {
            assert_close!(file.get_packed::<M, N>(name).unwrap().unpack(), file.get_cast(name).unwrap());
        }
    }
    assert_eq!(
        values::<f32>(&Archive::open(model("lone.pt")).unwrap(), "lone"),
        [30.0, 31.0, 32.0, 36.0, 37.0, 38.0]
    );
    assert_eq!(values::<f32>(&Archive::open(model("no-checksums.pt")).unwrap(), "w")[119], 119.0);
}

#[test]
fn a_module_loads_from_a_checkpoint_and_from_an_index_of_them() {
    let folder = scratch("pytorch-shards");
    fs::copy(model("nested.pt"), folder.join("pytorch_model-1.bin")).unwrap();
    let index =
        r#"{"weight_map": {"model.0.weight": "pytorch_model-1.bin", "model.0.bias": "pytorch_model-1.bin"}}"#;
    fs::write(folder.join("index.json"), index).unwrap();
    let expected = Archive::open(model("nested.safetensors")).unwrap();
    for path in [model("nested.pt"), folder.join("index.json")] {
        let (file, options) = (Archive::open(path).unwrap(), nn::LoadOptions::new().prefix("model.0"));
        let layer = nn::Linear::from_archive(&file, &options, |rng| nn::Linear::new(Col, Row, rng)).unwrap();
        assert_eq!(layer.weight().to_vec(), values::<f32>(&expected, "model.0.weight"));
    }
}

#[test]
fn tied_layers_load_from_one_view_and_not_from_two_of_one_storage() {
    let file = Archive::open(model("nested.pt")).unwrap();
    let load = |names: [&str; 2], sizes: [usize; 2]| {
        let options = nn::LoadOptions::new().allow_extra().rename("0", "first").rename("1", "second");
        let options = options.rename("first.weight", names[0]).rename("second.weight", names[1]);
        Module::from_archive(&file, &options, |rng| {
            vec![nn::Linear::new(N::of(sizes[1]), M::of(sizes[0]), rng).without_bias(); 2]
        })
    };
    let tied = load(["model.0.weight", "parameter"], [2, 3]).unwrap();
    assert_eq!((tied.parameter_count(), tied[1].weight().to_vec()), (6, values::<f32>(&file, "parameter")));
    assert_refused(load(["views.1", "views.2"], [5, 6]), ErrorKind::Shape, &["views.2"]);
}

#[test]
fn every_eight_bit_float_has_pytorchs_value() {
    let expected = Archive::open(model("float8.safetensors")).unwrap();
    for file in [&expected, &Archive::open(model("float8.pt")).unwrap()] {
        for kind in ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"] {
            let (found, expected) =
                (values::<f32>(file, kind), values::<f32>(&expected, &format!("{kind}.f32")));
            assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{kind}");
        }
    }
    let packed: Packed<Row, Col> =
        Archive::open(fixture("torch.safetensors")).unwrap().get_packed("float8_e4m3fn").unwrap();
    assert_eq!((packed.packing(), packed.unpack().to_vec()), (Packing::BF16, GRID.to_vec()));
}

#[test]
fn numpy_files_of_ml_dtypes_load_if_they_tell_their_type() {
    let file = Archive::open(model("ml_dtypes.npz")).unwrap();
    assert_eq!(values::<bf16>(&file, "bf16"), GRID.map(bf16::from_f32));
    assert_eq!(values::<f32>(&file, "e5m2"), GRID);
    assert_refused(file.get_any("e4m3"), ErrorKind::ElementType, &["which 8-bit type", ".safetensors"]);
}

#[test]
fn all_but_tensors_and_plain_values_is_refused_by_name() {
    assert_refused(Archive::open(model("namespace.pt")), ErrorKind::Format, &["`argparse.Namespace`"]);
    assert_refused(
        Archive::open(model("module.pt")),
        ErrorKind::Format,
        &["`torch.nn.modules.linear.Linear`", "state_dict"],
    );
    let file = Archive::open(model("refused.pt")).unwrap();
    assert_refused(file.get_any("complex"), ErrorKind::ElementType, &["complex64"]);
    assert_refused(file.get_any("negated"), ErrorKind::ElementType, &["resolve_neg"]);
    assert_eq!(values::<f32>(&file, "w"), [1.0, 1.0]);

    for (pickle, words) in [
        (&b"cos\nsystem\n(X\x02\0\0\0lstR."[..], "`os.system`"),
        (b"\x8c\x08builtins\x8c\x04eval\x93.", "`builtins.eval`"),
        (b"(isubprocess\nPopen\n.", "`subprocess.Popen`"),
        (b"ctorch\nload\n.", "`torch.load`"),
        (b"ctorch\nTensor\n)R.", "arguments that it does not take"),
        (b"ctorch\nTensor\n)\x81.", "instruction 0x81"),
        (b"\x82\x01.", "instruction 0x82"),
    ] {
        assert_refused(Archive::from_bytes(checkpoint(pickle)), ErrorKind::Format, &[words]);
    }
}

#[test]
fn hostile_pickles_are_refused() {
    for (file, words) in hostile_checkpoints() {
        assert_refused(Archive::from_bytes(file), ErrorKind::Format, &[words]);
    }
    let fine = Archive::from_bytes(checkpoint(&pickled_tensor("0", 1, &[2, 1], &[2, i64::MAX]))).unwrap();
    assert_eq!(values::<f32>(&fine, "bytes"), [1.0, 3.0]);
}

#[test]
fn every_truncation_is_refused_and_so_is_a_changed_storage() {
    let whole = model_bytes("lone.pt");
    for len in 0..whole.len() {
        assert_refused(Archive::from_bytes(whole[..len].to_vec()), ErrorKind::Format, &[]);
    }
    let pickle = members_of(&whole)[0].1;
    for len in 0..pickle.len() {
        assert_refused(Archive::from_bytes(checkpoint(&pickle[..len])), ErrorKind::Format, &["pickle"]);
    }
    let mut changed = whole.clone();
    changed[whole.windows(4).position(|bytes| bytes == 31f32.to_le_bytes()).unwrap()] ^= 1;
    let file = Archive::from_bytes(changed).unwrap();
    assert_refused(file.get_any("bytes"), ErrorKind::Format, &["checksum"]);
    assert_refused(file.get_packed::<M, N>("bytes"), ErrorKind::Format, &["checksum"]);
}

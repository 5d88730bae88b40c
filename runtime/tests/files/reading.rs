//! Files from other programs load with their values, and only as what they are.

use shapewise::prelude::*;
use shapewise::{DType, ErrorKind, load_npy_any, load_npy_cast, load_npy_sized};

use crate::support::*;

#[test]
fn npy_loads_in_every_element_type_and_version() {
    fn grid<E: Element>(file: &str) -> Vec<E> {
        load_npy::<(Row, Col), E>(fixture(file)).unwrap().to_vec()
    }
    for file in ["f4.npy", "version-2.npy", "version-3.npy"] {
        assert_eq!(grid::<f32>(file), GRID);
    }
    assert_eq!(grid::<f16>("f2.npy"), GRID.map(f16::from_f32));
    assert_eq!(grid::<f64>("f8.npy"), GRID.map(f64::from));
    assert_eq!(grid::<i32>("i4.npy"), [0, 1, 2, 3, 4, 5]);
    assert_eq!(grid::<i64>("i8.npy"), [0, 1, 2, 3, 4, 5]);
    assert_eq!(grid::<u8>("u1.npy"), [0, 1, 2, 3, 4, 5]);
    assert_eq!(grid::<bool>("b1.npy"), [false, true, true, true, true, true]);
}

#[test]
fn scalars_and_empty_arrays_load() {
    let scalar: Tensor![] = load_npy(fixture("scalar.npy")).unwrap();
    assert_eq!(scalar.item(), 1.5);
    let empty: Tensor![N, Col] = load_npy(fixture("empty.npy")).unwrap();
    assert_eq!((empty.len(N), empty.to_vec()), (0, vec![]));
}

#[test]
fn fortran_order_becomes_strides() {
    let x: Tensor![Row, Col, Depth; f64] = load_npy(fixture("fortran.npy")).unwrap();
    assert_eq!(x.strides(), [1, 2, 6]);
    assert_eq!(x.to_vec(), (0..24).map(f64::from).collect::<Vec<_>>());
    for file in ["stored.npz", "deflated.npz"] {
        let archive = Archive::open(fixture(file)).unwrap();
        assert_eq!(values::<i64>(&archive, "fortran"), (0..24).collect::<Vec<_>>());
        assert_eq!(values::<i64>(&archive, "grid"), [0, 1, 2, 3, 4, 5]);
    }
}

#[test]
fn both_byte_orders_load_and_other_integers_widen() {
    let archive = Archive::open(fixture("types.npz")).unwrap();
    for order in ["little", "big"] {
        let name = |code| format!("{order}/{code}");
        let floats = [-1.5, 0.25, 1024.0];
        assert_eq!(values::<f16>(&archive, &name("f2")), floats.map(f16::from_f32));
        assert_eq!(values::<f32>(&archive, &name("f4")), floats);
        assert_eq!(values::<f64>(&archive, &name("f8")), floats.map(f64::from));
        assert_eq!(values::<u8>(&archive, &name("u1")), [0, 1, 255]);
        for (code, min, max) in
            [("i1", -128, 127), ("i2", -32_768, 32_767), ("u2", 0, 65_535), ("i4", i32::MIN, i32::MAX)]
        {
            assert_eq!(values::<i32>(&archive, &name(code)), [min, 1, max]);
        }
        for (code, min, max) in [("u4", 0, 4_294_967_295), ("u8", 0, i64::MAX), ("i8", i64::MIN, i64::MAX)] {
            assert_eq!(values::<i64>(&archive, &name(code)), [min, 1, max]);
        }
    }
}

#[test]
fn npy_headers_are_read_as_python_would() {
    for header in [
        r#"{"shape": (2L,), "fortran_order": False, "descr": "|b1"}"#,
        "{u'descr':u'?','fortran_order':True,'shape':(2,),}   \n",
        "{ 'descr' : '|b1' , 'fortran_order' : False , 'shape' : ( 2 , ) }",
    ] {
        // Any byte but 0 is true.
        let archive = Archive::from_bytes(npy(header, &[0, 7])).unwrap();
        assert_eq!(values::<bool>(&archive, "bytes"), [false, true], "{header}");
    }
}

#[test]
fn a_type_may_be_spelled_by_its_letter() {
    // What `numpy.dtype(letter).name` gives.
    let names = "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64".split(' ');
    for (letter, name) in "efdbhiqBHIQ".chars().zip(names) {
        let data = vec![0; name[1..].parse::<usize>().unwrap() / 8];
        let archive = Archive::from_bytes(npy_of(&format!("<{letter}"), "()", &data)).unwrap();
        assert_eq!(archive.entry("bytes").unwrap().stored_type(), name);
    }
}

#[test]
fn safetensors_load_at_any_alignment() {
    let data: Vec<u8> = GRID.iter().flat_map(|value| value.to_le_bytes()).collect();
    // A header of 123 bytes makes the file start with `{`, as JSON does.
    for len in 120..128 {
        let header = format!("{:len$}", r#"{"x":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]}}"#);
        assert_eq!(values::<f32>(&Archive::from_bytes(safetensors(&header, &data)).unwrap(), "x"), GRID);
    }
}

#[test]
fn an_archive_lists_what_it_holds() {
    let archive = Archive::open(fixture("torch.safetensors")).unwrap();
    let listed: Vec<_> =
        archive.entries().map(|entry| (entry.name(), entry.stored_type(), entry.element_type())).collect();
    let expected = [
        ("bfloat16", "bf16", Some(DType::BF16)),
        ("bool", "bool", Some(DType::Bool)),
        ("float32", "f32", Some(DType::F32)),
        ("float8_e4m3fn", "f8_e4m3", Some(DType::F32)),
        ("int8", "i8", Some(DType::I32)),
    ];
    assert_eq!(listed, expected);
    assert!(archive.entries().all(|entry| entry.sizes() == [2, 3] && entry.axis_names().is_none()));
    assert_eq!(archive.metadata()["format"], "pt");
    assert_eq!(values::<bf16>(&archive, "bfloat16"), GRID.map(bf16::from_f32));
    assert_eq!(values::<f32>(&archive, "float8_e4m3fn"), GRID);
    assert_refused(
        archive.get_any("model.int8"),
        ErrorKind::Missing,
        &["torch.safetensors", "`model.int8`", "are `int8`"],
    );
}

#[test]
fn rank_sizes_and_element_type_are_checked() {
    let path = fixture("f8.npy");
    assert_refused(load_npy::<(N,), f64>(&path), ErrorKind::Shape, &["f8.npy", "expected [N], found [2, 3]"]);
    assert_refused(
        load_npy::<(N, Row), f64>(&path),
        ErrorKind::Shape,
        &["expected [N, Row=2], found [2, 3]"],
    );
    assert_refused(
        load_npy::<(N, M), f32>(&path),
        ErrorKind::ElementType,
        &["expected f32", "found f64", "cast"],
    );
    assert_refused(
        load_npy_sized::<_, f64>(&path, (N::of(5), Col)),
        ErrorKind::Shape,
        &["[N=5, Col=3]", "[2, 3]"],
    );
    assert_refused(load_npy::<(N, Twin<N>), f64>(&path), ErrorKind::Shape, &["f8.npy", "Twin<N>"]);
    assert_refused(load_npy_any(fixture("stored.npz")), ErrorKind::Format, &["stored.npz", "Archive::open"]);
    assert_refused(load_npy_any(fixture("absent.npy")), ErrorKind::Io, &["absent.npy"]);
    assert_refused(Archive::open(fixture("")), ErrorKind::Io, &["folder"]);

    let sized: Tensor![N, Col; f64] = load_npy_sized(&path, (N::of(2), Col)).unwrap();
    assert_eq!(sized.to_vec(), GRID.map(f64::from));
    let cast: Tensor![N, Col] = load_npy_cast(&path).unwrap();
    assert_eq!(cast.to_vec(), GRID);
}

#[test]
fn a_tensor_of_unknown_rank_is_named_later() {
    let any = load_npy_any(fixture("i4.npy")).unwrap();
    assert_eq!((any.sizes(), any.element_type()), (&[2, 3][..], DType::I32));
    let named: Tensor![N, M] = any.cast::<f32>().unwrap().into_named().unwrap();
    assert_eq!((named.len(M), named.to_vec()), (3, GRID.to_vec()));
}

#[test]
fn what_is_not_numbers_is_refused_by_name_and_spares_the_rest() {
    let archive = Archive::open(fixture("refused.npz")).unwrap();
    for (name, reason) in [
        ("pickled", "pickled Python objects"),
        ("structured", "structured records"),
        ("strings", "strings (<U3)"),
        ("complex", "complex numbers"),
        ("dates", "dates or durations"),
        ("huge", "9223372036854775808"),
    ] {
        assert_refused(archive.get_any(name), ErrorKind::ElementType, &["refused.npz", name, reason]);
    }
    assert_refused(archive.get_any("deep"), ErrorKind::Shape, &["9 axes"]);
    assert_eq!(values::<i64>(&archive, "fine"), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn format_1_stays_readable() {
    for file in ["format-1.safetensors", "format-1.npz"] {
        let archive = Archive::open(fixture(file)).unwrap();
        assert_eq!(Vec::from_iter(archive.metadata().clone()), [("note".into(), "première".into())]);
        assert_eq!(archive.get::<(Row, Col), f32>("weight").unwrap().to_vec(), GRID);
        assert_eq!(
            archive.get::<(Col, Row), f32>("weight").unwrap().to_vec(),
            [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]
        );
        assert_eq!(archive.get::<(), i64>("step").unwrap().item(), 7);
        assert_eq!(archive.get::<(N, M), u8>("unnamed").unwrap().to_vec(), [0, 1, 2, 3, 4, 5]);

        let words = ["`weight`", "expected [N, Col=3], found [Row=2, Col=3]", "no axis `N`"];
        assert_refused(archive.get::<(N, Col), f32>("weight"), ErrorKind::Shape, &words);
        let renamed: Tensor![N, Col] =
            archive.get_any("weight").unwrap().forget_names().into_named().unwrap();
        assert_eq!(renamed.to_vec(), GRID);
    }
}

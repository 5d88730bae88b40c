//! What is saved comes back, in any layout, and a save that is refused changes nothing.

use std::fs;

use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::support::*;

#[test]
fn npy_files_are_byte_for_byte_numpys() {
    let path = scratch("npy").join("x.npy");
    let check = |saved: shapewise::Result<()>, expected| {
        saved.unwrap();
        assert_eq!(fs::read(&path).unwrap(), fixture_bytes(expected), "{expected}");
    };
    let x = arange((Row, Col));
    check(save_npy(&path, &x), "f4.npy");
    check(save_npy(&path, &x.cast::<f16>()), "f2.npy");
    check(save_npy(&path, &x.cast::<f64>()), "f8.npy");
    check(save_npy(&path, &x.cast::<i32>()), "i4.npy");
    check(save_npy(&path, &x.cast::<i64>()), "i8.npy");
    check(save_npy(&path, &x.cast::<u8>()), "u1.npy");
    check(save_npy(&path, &x.cast::<bool>()), "b1.npy");
    check(save_npy(&path, &arange(Col)), "vector.npy");
    check(save_npy(&path, &zeros((N::of(0), Col))), "empty.npy");
    check(save_npy(&path, &Tensor::from_vec((), vec![1.5f32]).unwrap()), "scalar.npy");
}

#[test]
fn every_layout_comes_back_with_its_names_in_every_format() {
    let folder = scratch("layouts");
    let x = arange((Row, Col));
    let mut writer = ArchiveWriter::new();
    writer
        .add("odd bytes", &arange(Col).cast::<u8>())
        .add("block/permuted", &tensor!([Col, Row] = x))
        .add("offset", &x.select(Row, 1))
        .add("stepped", &x.select(Col, 1).cast::<f64>())
        .add("expanded \"é\"", &tensor!(arange(Col).expand(Row)))
        .add("empty", &zeros((N::of(0), Col)))
        .add("long", &arange(N::of(100_000)))
        .set_metadata("note", "first")
        .set_metadata("note", "a \"quoted\"\nline");
    writer.save(folder.join("a.safetensors")).unwrap();
    writer.save(folder.join("a.npz")).unwrap();
    writer.save_compressed(folder.join("small.npz")).unwrap();
    writer.save_sharded(folder.join("a.safetensors.index.json"), 30).unwrap();

    for file in ["a.safetensors", "a.npz", "small.npz", "a.safetensors.index.json"] {
        let archive = Archive::open(folder.join(file)).unwrap();
        assert_eq!(archive.entries().len(), 7);
        assert_eq!(Vec::from_iter(archive.metadata().values()), ["a \"quoted\"\nline"]);
        assert_eq!(archive.entry("block/permuted").unwrap().axis_names().unwrap(), ["Col", "Row"]);
        assert_eq!(values::<f32>(&archive, "block/permuted"), [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
        assert_eq!(archive.get::<(Row, Col), f32>("block/permuted").unwrap().to_vec(), GRID);
        assert_eq!(values::<u8>(&archive, "odd bytes"), [0, 1, 2]);
        assert_eq!(values::<f32>(&archive, "offset"), [3.0, 4.0, 5.0]);
        assert_eq!(values::<f64>(&archive, "stepped"), [1.0, 4.0]);
        assert_eq!(values::<f32>(&archive, "expanded \"é\""), [0.0, 1.0, 2.0, 0.0, 1.0, 2.0]);
        assert_eq!(archive.entry("empty").unwrap().sizes(), [0, 3]);
        assert!(values::<f32>(&archive, "long").into_iter().eq((0..100_000).map(|i| i as f32)));
    }
    let size = |file| fs::metadata(folder.join(file)).unwrap().len();
    assert!(size("small.npz") < size("a.npz") / 2);
}

#[test]
fn equal_sizes_are_reordered_by_name() {
    let path = scratch("square").join("w.safetensors");
    let x = arange((N::of(2), M::of(2)));
    ArchiveWriter::new().add("x", &x).add("twin", &x.rename(M, Twin::<N>)).save(&path).unwrap();
    let archive = Archive::open(&path).unwrap();
    assert_eq!(archive.get::<(M, N), f32>("x").unwrap().to_vec(), [0.0, 2.0, 1.0, 3.0]);
    assert_eq!(archive.get::<(Twin<N>, N), f32>("twin").unwrap().to_vec(), [0.0, 2.0, 1.0, 3.0]);
    assert_refused(
        archive.get_sized::<_, f32>("x", (M::of(2), N::of(3))),
        ErrorKind::Shape,
        &["`N` is 2, not 3"],
    );
}

#[test]
fn safetensors_name_a_framework_and_the_users_metadata_stays_theirs() {
    for own in [None, Some("pt"), Some("mlx")] {
        let folder = scratch("framework");
        let mut writer = optim::checkpoint(&nn::LayerNorm::new(Col), [], &seeded(0)).unwrap();
        if let Some(own) = own {
            writer.set_metadata("format", own);
        }
        writer.save(folder.join("a.safetensors")).unwrap();
        writer.save_sharded(folder.join("b.safetensors.index.json"), 1).unwrap();
        assert_eq!(listing(&folder).len(), 4);
        for path in listing(&folder).into_iter().map(|file| folder.join(file)) {
            let metadata = Archive::open(&path).unwrap().metadata().clone();
            assert_eq!(metadata.get("format").map(String::as_str), own);
            assert!(metadata.keys().all(|key| !key.starts_with("shapewise.")));
            if path.extension().unwrap() == "safetensors" {
                let file = fs::read(&path).unwrap();
                let header = &file[8..][..u64::from_le_bytes(*file.first_chunk().unwrap()) as usize];
                let header: serde_json::Value = serde_json::from_slice(header).unwrap();
                assert_eq!(header["__metadata__"]["format"], own.unwrap_or("pt"));
            }
        }
    }
}

#[test]
fn no_name_becomes_a_formula_in_a_csv() {
    for (name, cell) in [
        ("=2*21", "'=2*21"),
        ("+reward", "'+reward"),
        ("-log_p", "'-log_p"),
        ("@epoch", "'@epoch"),
        ("＝1", "'＝1"),
        ("  =1", "'  =1"),
        ("'=1", "''=1"),
        ("\t=1", "\"'\t=1\""),
        ("\rloss", "\"'\rloss\""),
        ("=A(\"b\",1)", "\"'=A(\"\"b\"\",1)\""),
        ("a;=1", "\"a;=1\""),
        ("top-1 a=b", "top-1 a=b"),
        ("'tis", "'tis"),
    ] {
        let mut metrics = Metrics::new();
        metrics.log_number(name, -1.5);
        assert_eq!(metrics.to_csv(), format!("name,step,value\n{cell},0,-1.5\n"));
        assert!(metrics.names().eq([name]));
    }
}

#[test]
fn values_that_are_not_finite_read_back_from_a_csv() {
    let mut metrics = Metrics::new();
    [f64::NEG_INFINITY, f64::INFINITY, -f64::NAN]
        .into_iter()
        .for_each(|value| metrics.log_number("x", value));
    let csv = metrics.to_csv();
    assert_eq!(csv, "name,step,value\nx,0,-inf\nx,1,inf\nx,2,NaN\n");
    assert_eq!(csv.lines().nth(1).unwrap()["x,0,".len()..].parse(), Ok(f64::NEG_INFINITY));
}

#[test]
fn the_mean_of_huge_metrics_is_finite() {
    let mut metrics = Metrics::new();
    (0..4).for_each(|_| metrics.log_number("x", 1e308));
    assert_eq!(metrics.mean("x"), Some(1e308));
}

#[test]
fn a_refused_save_touches_nothing() {
    let folder = scratch("refused");
    let (npz, safe) = (folder.join("a.npz"), folder.join("a.safetensors"));
    let x = arange(Col);
    let with = |name| ArchiveWriter::new().add(name, &x).clone();
    assert_refused(with("x").add("x", &x).save(&safe), ErrorKind::Value, &["`x`", "two tensors"]);
    assert_refused(with("__metadata__").save(&safe), ErrorKind::Value, &["reserved"]);
    assert_refused(with("x").set_metadata("shapewise.axes", "").save(&safe), ErrorKind::Value, &["reserved"]);
    assert_refused(with("x").save(folder.join("a.bin")), ErrorKind::Value, &[".safetensors or .npz"]);
    assert_refused(with("x").save_compressed(&safe), ErrorKind::Value, &[".npz"]);
    assert_refused(with("x").save_sharded(&safe, 1), ErrorKind::Value, &[".safetensors.index.json"]);
    assert_refused(with("../x").save(&npz), ErrorKind::Value, &["`../x`", "relative path"]);
    assert_refused(
        with("x").set_metadata("long", "a".repeat(70_000)).save(&npz),
        ErrorKind::Value,
        &["65535"],
    );
    assert_refused(
        with("x").add("y", &x.cast::<bf16>()).save(&npz),
        ErrorKind::ElementType,
        &["`y`", "bf16"],
    );
    assert_refused(save_npy(folder.join("a.npy"), &x.cast::<bf16>()), ErrorKind::ElementType, &["bf16"]);
    assert_refused(save_npy(folder.join("absent/a.npy"), &x), ErrorKind::Io, &["absent", "cannot save"]);
    assert_refused(save_npy(&folder, &x), ErrorKind::Io, &["folder"]);
    assert_eq!(listing(&folder), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_save_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = scratch("links");
    let (file, link) = (folder.join("file.npy"), folder.join("link.npy"));
    symlink("file.npy", &link).unwrap();
    save_npy(&link, &zeros(Row)).unwrap();
    fs::write(folder.join("plain"), "").unwrap();
    ArchiveWriter::new()
        .add("x", &zeros(Row))
        .save_sharded(folder.join("x.safetensors.index.json"), 1)
        .unwrap();
    let permissions = |name: &str| fs::metadata(folder.join(name)).unwrap().permissions();
    assert!(listing(&folder).iter().all(|name| permissions(name) == permissions("plain")));

    fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    save_npy(&link, &arange(Col)).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

    fs::set_permissions(&file, PermissionsExt::from_mode(0o400)).unwrap();
    assert_refused(save_npy(&file, &zeros(Row)), ErrorKind::Io, &["read-only"]);
    assert_eq!(fs::read(&file).unwrap(), fixture_bytes("vector.npy"));

    let circle = folder.join("circle.npy");
    symlink(&circle, &circle).unwrap();
    assert_refused(save_npy(&circle, &zeros(Row)), ErrorKind::Io, &["circle.npy", "loop"]);
}

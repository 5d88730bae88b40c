//! A .npz that was unpacked and zipped again by another tool.

use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::support::*;

const ATTRIBUTES: &[u8] = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        \x00\x00";

fn array(value: f32) -> Vec<u8> {
    npy_of("<f4", "(3,)", &value.to_le_bytes().repeat(3))
}

fn names(archive: &Archive) -> Vec<&str> {
    archive.entries().map(|entry| entry.name()).collect()
}

#[test]
fn what_a_desktop_adds_is_left_out() {
    for folder in ["", "my model/", "runs/7/"] {
        let (weight, bias) = (array(2.0), array(5.0));
        let members = [
            (folder.to_owned(), &[][..]),
            (format!("{folder}._weight.npy"), ATTRIBUTES),
            (format!("{folder}weight.npy"), &weight),
            ("__MACOSX/".into(), &[]),
            (format!("__MACOSX/{folder}._bias.npy"), ATTRIBUTES),
            (format!("{folder}bias.npy"), &bias),
            (format!("{folder}.DS_Store"), b"\0\0\0\x01Bud1"),
            (format!("{folder}Thumbs.db"), b"\xD0\xCF"),
            (format!("{folder}empty/"), &[]),
        ];
        let members = members.iter().filter(|(name, _)| !name.is_empty());
        let file = stored_zip(&members.map(|(name, bytes)| (name.as_bytes(), *bytes)).collect::<Vec<_>>());
        let archive = Archive::from_bytes(file).unwrap();
        assert_eq!(names(&archive), [format!("{folder}bias"), format!("{folder}weight")]);
        assert_eq!(values::<f32>(&archive, &format!("{folder}bias")), [5.0; 3]);

        let mut norm = nn::LayerNorm::new(Col);
        norm.load_from(&archive, &nn::LoadOptions::new()).unwrap();
        assert_eq!(norm.weight().to_vec(), [2.0; 3]);
        let refused = nn::RmsNorm::new(Col).load_from(&archive, &nn::LoadOptions::new());
        assert_refused(refused, ErrorKind::Missing, &[&format!("only in the file: `{folder}bias`")]);
    }
}

#[test]
fn a_shared_folder_may_be_left_out_however_it_was_zipped() {
    let (weight, bias) = (array(2.0), array(5.0));
    for (others, folder) in [
        (&[][..], "m/"),
        (&[], "a/m/"),
        (&["a/", "a/m/"], "a/m/"),
        (&["empty/", "m/", "README"], "m/"),
        (&[], "m\\"),
        (&["a\\", "a\\m\\", "a\\m\\Thumbs.db"], "a\\m\\"),
    ] {
        let paths = ["weight", "bias"].map(|name| format!("{folder}{name}.npy"));
        let mut members: Vec<_> = others.iter().map(|name| (name.as_bytes(), &[][..])).collect();
        members.extend([(paths[0].as_bytes(), &weight[..]), (paths[1].as_bytes(), &bias[..])]);
        let archive = Archive::from_bytes(stored_zip(&members)).unwrap();
        assert!(names(&archive).ends_with(&[&format!("{folder}bias"), &format!("{folder}weight")]));
        assert_eq!(values::<f32>(&archive, "bias"), [5.0; 3]);

        let mut norm = nn::LayerNorm::new(Col);
        let loaded = norm.load_from(&archive, &nn::LoadOptions::new());
        if others.contains(&"README") {
            assert_refused(loaded, ErrorKind::Missing, &["only in the file: `README`"]);
        } else {
            loaded.unwrap();
            assert_eq!(norm.weight().to_vec(), [2.0; 3]);
        }
    }
}

#[test]
fn a_folder_that_is_part_of_the_names_may_be_given() {
    let (a, b) = (array(1.0), array(2.0));
    let open = |members: &[(&[u8], &[u8])]| Archive::from_bytes(stored_zip(members)).unwrap();
    let saved = open(&[(b"m/x.npy", &a), (b"m/m/x.npy", &b)]);
    assert_eq!(names(&saved), ["m/m/x", "m/x"]);
    assert_eq!(["m/x", "m/m/x"].map(|name| values::<f32>(&saved, name)[0]), [1.0, 2.0]);
    let zipped_again = open(&[(b"a/m/x.npy", &a), (b"a/m/y.npy", &b)]);
    assert_eq!(["a/m/y", "m/y", "y"].map(|name| values::<f32>(&zipped_again, name)[0]), [2.0; 3]);

    let ours = scratch("own-folder").join("x.npz");
    ArchiveWriter::new().add("m/x", &arange(Col)).save(&ours).unwrap();
    assert!(!Archive::open(ours).unwrap().contains("x"));
}

#[test]
fn arrays_keep_their_names_however_odd() {
    let x = array(1.0);
    let open = |members: &[(&[u8], &[u8])]| Archive::from_bytes(stored_zip(members)).unwrap();
    assert_eq!(names(&open(&[(b"._x.npy", &x), (b"__MACOSX/y.npy", &x)])), ["._x", "__MACOSX/y"]);
    // This folder is not around everything.
    assert!(!open(&[(b"layer/", &[]), (b"layer/x.npy", &x), (b"y.npy", &x)]).contains("x"));

    let others = open(&[(b"notes.txt", b"hello"), (b"model.npz", &fixture_bytes("stored.npz"))]);
    assert_refused(others.get_any("notes.txt"), ErrorKind::ElementType, &["another kind"]);
    assert_refused(others.get_any("model.npz"), ErrorKind::ElementType, &["unzip"]);
}

#[test]
fn names_need_not_be_utf8() {
    let (a, b, c) = (array(1.0), array(2.0), array(3.0));
    // Python's `zipfile` reads the first two as below. The third is how macOS writes it: UTF-8, with no flag.
    let file = stored_zip(&[(b"caf\x82.npy", &a), (b"caf\x8A.npy", &b), ("größe.npy".as_bytes(), &c)]);
    let archive = Archive::from_bytes(file).unwrap();
    assert_eq!(["café", "cafè", "größe"].map(|name| values::<f32>(&archive, name)[0]), [1.0, 2.0, 3.0]);

    // Info-ZIP gives a name in UTF-8 too. That holds only as long as nothing has renamed the member.
    for (stands_for, expected) in [("__.npy", "重み"), ("old.npy", "__")] {
        let field =
            [&[1][..], &rawzip::crc32(stands_for.as_bytes()).to_le_bytes(), "重み.npy".as_bytes()].concat();
        let id = rawzip::extra_fields::ExtraFieldId::INFO_ZIP_UNICODE_PATH;
        let mut zip = rawzip::ZipArchiveWriter::new(Vec::new());
        let (mut entry, _) =
            zip.new_file("__.npy").extra_field(id, &field, rawzip::Header::CENTRAL).unwrap().start().unwrap();
        std::io::Write::write_all(&mut entry, &a).unwrap();
        entry.finish(rawzip::DataDescriptorOutput::new(rawzip::crc32(&a), a.len() as u64)).unwrap();
        assert_eq!(names(&Archive::from_bytes(zip.finish().unwrap()).unwrap()), [expected]);
    }
}

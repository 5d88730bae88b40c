//! Shard indexes: how they are written, how they may be spelled, and where they may lead.

use std::fs;
use std::path::Path;

use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::support::*;

const INDEX: &str = "model.safetensors.index.json";

fn save(folder: &Path, names: &[&str], max_shard_bytes: u64) {
    let mut writer = ArchiveWriter::new();
    for &name in names {
        writer.add(name, &arange((Row, Col)));
    }
    writer.save_sharded(folder.join(INDEX), max_shard_bytes).unwrap();
}

fn open_with_shard(folder: &Path, shard: &str) -> shapewise::Result<Archive> {
    fs::write(folder.join(INDEX), format!(r#"{{"weight_map": {{"weight": {shard:?}}}}}"#)).unwrap();
    Archive::open(folder.join(INDEX))
}

#[test]
fn a_second_save_replaces_the_shards_of_the_first_and_nothing_else() {
    let folder = scratch("resave");
    fs::write(folder.join("model-notes.safetensors"), "").unwrap();
    let shards = || listing(&folder).into_iter().filter(|name| name.contains("-of-")).collect::<Vec<_>>();
    save(&folder, &["a", "b", "c"], 48);
    assert_eq!(shards(), ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]);
    save(&folder, &["d", "e"], 1);
    assert_eq!(shards(), ["model-00001-of-00002.1.safetensors", "model-00002-of-00002.1.safetensors"]);
    assert_eq!(listing(&folder).len(), 4);
    let archive = Archive::open(folder.join(INDEX)).unwrap();
    assert_eq!(archive.entries().map(|entry| entry.name()).collect::<Vec<_>>(), ["d", "e"]);
}

#[test]
fn an_index_loads_however_an_editor_saved_it() {
    let folder = scratch("spellings");
    save(&folder, &["é", "b"], 1);
    let text = fs::read_to_string(folder.join(INDEX)).unwrap().replace('\n', "\r\n");
    let marked = format!("\u{feff}{text}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    for spelling in [
        format!("\r\n{text}").into(),
        marked.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        fs::write::<_, Vec<u8>>(folder.join(INDEX), spelling).unwrap();
        assert_eq!(values::<f32>(&Archive::open(folder.join(INDEX)).unwrap(), "é"), GRID);
    }
}

#[test]
fn an_index_stays_in_its_folder() {
    let root = scratch("escape");
    let (folder, secret) = (root.join("model"), root.join("secret.safetensors"));
    fs::create_dir_all(folder.join("parts")).unwrap();
    fs::copy(fixture("format-1.safetensors"), &secret).unwrap();
    fs::copy(&secret, folder.join("parts/one")).unwrap();
    for shard in ["parts/one", "./parts/one", "parts\\one"] {
        assert_eq!(values::<f32>(&open_with_shard(&folder, shard).unwrap(), "weight"), GRID);
    }
    for shard in [
        "../secret.safetensors",
        "..\\secret.safetensors",
        "parts/../../absent",
        "C:x",
        secret.to_str().unwrap(),
    ] {
        assert_refused(open_with_shard(&folder, shard), ErrorKind::Format, &[INDEX, "outside"]);
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&secret, folder.join("link")).unwrap();
        assert_refused(open_with_shard(&folder, "link"), ErrorKind::Format, &["outside"]);
    }
}

#[cfg(unix)]
#[test]
fn the_links_of_a_hugging_face_cache_are_followed() {
    let root = scratch("cache");
    let (blobs, snapshot) = (root.join("blobs"), root.join("snapshot"));
    [&blobs, &snapshot].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
    save(&blobs, &["a", "b"], 1);
    for (i, name) in listing(&blobs).into_iter().enumerate() {
        fs::rename(blobs.join(&name), blobs.join(i.to_string())).unwrap();
        std::os::unix::fs::symlink(format!("../blobs/{i}"), snapshot.join(name)).unwrap();
    }
    assert_eq!(values::<f32>(&Archive::open(snapshot.join(INDEX)).unwrap(), "b"), GRID);

    // Other snapshots share the blobs, so a save leaves them alone.
    let stored =
        || listing(&blobs).iter().map(|name| fs::read(blobs.join(name)).unwrap()).collect::<Vec<_>>();
    let before = stored();
    save(&snapshot, &["c"], 1);
    assert_eq!(values::<f32>(&Archive::open(snapshot.join(INDEX)).unwrap(), "c"), GRID);
    assert_eq!(stored(), before);
    assert_eq!(listing(&snapshot), ["model-00001-of-00001.safetensors", INDEX]);
}

#[cfg(unix)]
#[test]
fn a_save_through_a_link_replaces_the_model_where_it_really_is() {
    for name in [INDEX, "latest.safetensors.index.json"] {
        let root = scratch("linked-index");
        let (real, project) = (root.join("real"), root.join("project"));
        [&real, &project].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        save(&real, &["a", "b"], 1);
        let link = project.join(name);
        std::os::unix::fs::symlink(format!("../real/{INDEX}"), &link).unwrap();
        let unrelated = "model-00001-of-00001.safetensors";
        fs::write(project.join(unrelated), "").unwrap();

        for tensor in ["c", "d"] {
            ArchiveWriter::new().add(tensor, &arange((Row, Col))).save_sharded(&link, 1).unwrap();
            for index in [&link, &real.join(INDEX)] {
                assert_eq!(values::<f32>(&Archive::open(index).unwrap(), tensor), GRID);
            }
            assert!(link.is_symlink() && project.join(unrelated).exists());
            assert_eq!([listing(&real).len(), listing(&project).len()], [2, 2]);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_cache_may_link_on_into_its_shared_store_and_nowhere_else() {
    use std::os::unix::fs::symlink;
    const SHARD: &str = "model-00001-of-00001.safetensors";
    let root = scratch("store");
    let repository = root.join("hub/models--lab--tiny");
    let (blobs, snapshot) = (repository.join("blobs"), repository.join("snapshots/0a1b/text_encoder"));
    for folder in [&blobs, &snapshot, &root.join("hub/blobs/ab"), &root.join("blobs"), &root.join("mine")] {
        fs::create_dir_all(folder).unwrap();
    }
    let load = |folder: &Path| Archive::open(folder.join(INDEX)).map(|archive| values::<f32>(&archive, "a"));
    let move_and_link = |file: &Path, to: &str| {
        fs::rename(file, file.with_file_name(to)).unwrap();
        symlink(to, file).unwrap();
    };
    save(&snapshot, &["a"], 1);
    for (file, to) in [
        (snapshot.join(SHARD), "../../../blobs/shard"),
        (blobs.join("shard"), "../../blobs/ab/abcd"),
        (snapshot.join(INDEX), "../../../blobs/index"),
    ] {
        move_and_link(&file, to);
        assert_eq!(load(&snapshot).unwrap(), GRID);
    }
    [INDEX, SHARD]
        .into_iter()
        .for_each(|file| symlink(snapshot.join(file), root.join("mine").join(file)).unwrap());
    assert_eq!(load(&root.join("mine")).unwrap(), GRID);
    fs::create_dir(root.join("hub/blobs/cd")).unwrap();
    move_and_link(&blobs.join("index"), "../../blobs/cd/cdef");
    assert_eq!([load(&snapshot).unwrap(), load(&root.join("mine")).unwrap()], [GRID; 2]);

    for elsewhere in ["hub/token", "hub/models--lab--tiny/other", "blobs/other"] {
        fs::copy(root.join("hub/blobs/ab/abcd"), root.join(elsewhere)).unwrap();
        fs::remove_file(blobs.join("shard")).unwrap();
        symlink(root.join(elsewhere), blobs.join("shard")).unwrap();
        assert_refused(load(&snapshot), ErrorKind::Format, &[elsewhere, "outside"]);
        assert_refused(load(&root.join("mine")), ErrorKind::Format, &[elsewhere, "outside"]);
    }
    fs::copy(blobs.join("index"), root.join("index")).unwrap();
    fs::rename(root.join("index"), blobs.join("index")).unwrap();
    // A store that is itself a link leads to an arbitrary place too.
    fs::remove_dir_all(root.join("hub/blobs")).unwrap();
    symlink(root.join("blobs"), root.join("hub/blobs")).unwrap();
    assert_refused(load(&snapshot), ErrorKind::Format, &["outside"]);
}

#[test]
fn an_index_may_not_repeat_a_key() {
    let folder = scratch("repeated");
    ["a", "b"]
        .into_iter()
        .for_each(|name| _ = fs::copy(fixture("format-1.safetensors"), folder.join(name)).unwrap());
    for (index, key) in [
        (r#"{"weight_map": {"weight": "a", "weight": "b"}}"#, "`weight`"),
        (r#"{"weight_map": {"weight": "a"}, "weight_map": {"step": "b"}}"#, "`weight_map`"),
    ] {
        fs::write(folder.join(INDEX), index).unwrap();
        assert_refused(Archive::open(folder.join(INDEX)), ErrorKind::Format, &[INDEX, "duplicate", key]);
    }
}

#[test]
fn a_shard_that_is_not_as_the_index_says_is_named() {
    let folder = scratch("mismatch");
    fs::copy(fixture("torch.safetensors"), folder.join("other")).unwrap();
    assert_refused(open_with_shard(&folder, "absent"), ErrorKind::Io, &[INDEX, "absent"]);
    assert_refused(open_with_shard(&folder, "other"), ErrorKind::Missing, &["other", "`weight`", INDEX]);
    assert_refused(open_with_shard(&folder, INDEX), ErrorKind::Format, &["must be a .safetensors"]);
    assert_refused(open_with_shard(&folder, ""), ErrorKind::Io, &["folder"]);
}

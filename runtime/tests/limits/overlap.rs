//! Saves to one path that overlap, in threads and in processes, while a reader opens it again and again.

use std::fs;
use std::path::Path;
use std::thread;

use shapewise::prelude::*;

use crate::files::*;
use crate::process::{again, assert_passes, given_path};

const INDEX: &str = "x.safetensors.index.json";
const TENSORS: usize = 6;
const ROUNDS: usize = 30;

/// Every element is `value`, which also chooses between 6 shards and 3.
fn save(path: &Path, len: usize, value: usize) {
    let mut writer = ArchiveWriter::new();
    (0..TENSORS).for_each(|at| _ = writer.add(at.to_string(), &full(N::of(len), value as f32)));
    let shard_bytes = 4 * len as u64 * if value.is_multiple_of(3) { 2 } else { 1 };
    if path.ends_with(INDEX) { writer.save_sharded(path, shard_bytes) } else { writer.save(path) }.unwrap();
}

#[track_caller]
fn assert_one_save(path: &Path) {
    let archive = Archive::open(path).unwrap();
    let found: Vec<f32> = (0..TENSORS).map(|at| values(&archive, &at.to_string())[0]).collect();
    assert_eq!(found, [found[0]; TENSORS]);
}

/// Runs three writers at once, and reads until they end. Then only the files of one save may be left.
fn overlap(path: &Path, writer: impl Fn(usize) + Sync) {
    save(path, 1, 0);
    thread::scope(|scope| {
        let writer = &writer;
        let writers = [1, 2, 3].map(|id| scope.spawn(move || writer(id)));
        while !writers.iter().all(|writer| writer.is_finished()) {
            assert_one_save(path);
        }
    });
    assert_one_save(path);
    let index = if path.ends_with(INDEX) { fs::read_to_string(path).unwrap() } else { String::new() };
    let mut left = listing(path.parent().unwrap());
    left.retain(|name| !path.ends_with(name) && !index.contains(name));
    assert_eq!(left, [""; 0]);
}

#[test]
fn threads() {
    for (file, len, rounds) in
        [(INDEX, 1, ROUNDS), (INDEX, 1 << 18, 4), ("x.safetensors", 1, ROUNDS), ("x.npz", 1, ROUNDS)]
    {
        let path = scratch("overlap-threads").join(file);
        overlap(&path, |id| (0..rounds).for_each(|round| save(&path, len, 1000 * id + round)));
    }
}

#[test]
fn processes() {
    if let Some(path) = given_path() {
        return (0..ROUNDS).for_each(|round| save(&path, 1, std::process::id() as usize * 2 + round));
    }
    let path = scratch("overlap-processes").join(INDEX);
    overlap(&path, |_| assert_passes(again("overlap::processes", "", &path)));
}

#[test]
fn more_shards_load_than_a_process_may_keep_open() {
    const SHARDS: usize = 200;
    // A smaller file is read whole, and closed at once.
    const LEN: u64 = 16 << 20;
    if let Some(path) = given_path() {
        let archive = Archive::open(&path).unwrap();
        assert!((0..SHARDS).all(|at| values::<u8>(&archive, &at.to_string())[0] == at as u8));
        for at in 0..SHARDS {
            fs::write(path.with_file_name(at.to_string()), "").unwrap();
            assert_refused(archive.get_any(&at.to_string()), shapewise::ErrorKind::Io, &["has changed"]);
        }
        return;
    }
    let folder = scratch("many-shards");
    let shard = |at: usize| {
        let header = format!(r#"{{"{at}":{{"dtype":"U8","shape":[{LEN}],"data_offsets":[0,{LEN}]}}}}"#);
        let (path, start) = (folder.join(at.to_string()), safetensors(&header, &[at as u8]));
        fs::write(&path, &start).unwrap();
        fs::File::options().write(true).open(path).unwrap().set_len(start.len() as u64 - 1 + LEN).unwrap();
        format!(r#""{at}":"{at}""#)
    };
    let places: Vec<_> = (0..SHARDS).map(shard).collect();
    fs::write(folder.join(INDEX), format!(r#"{{"weight_map":{{{}}}}}"#, places.join(","))).unwrap();
    let test = "overlap::more_shards_load_than_a_process_may_keep_open";
    assert_passes(again(test, "ulimit -n 160;", &folder.join(INDEX)));
}

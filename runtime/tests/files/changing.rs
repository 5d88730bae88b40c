//! What has been loaded does not change with its file, and a file that changes gives an error, never a mixture.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::support::*;

/// 17 MiB of `f32`.
const LARGE: usize = 17 << 18;
/// 1 MiB of `f32`: just too much to be read whole on opening.
const MEDIUM: usize = 1 << 18;
const FILES: [&str; 4] = ["x.npy", "x.npz", "x.safetensors", "x.safetensors.index.json"];

/// Saves `x`, and returns the file that holds its elements.
fn save(path: &Path, len: usize, value: f32) -> PathBuf {
    let x = full(N::of(len), value);
    match path.extension().unwrap().to_str().unwrap() {
        "npy" => save_npy(path, &x).unwrap(),
        "json" => ArchiveWriter::new().add("x", &x).save_sharded(path, 1).unwrap(),
        _ => ArchiveWriter::new().add("x", &x).save(path).unwrap(),
    }
    let shard = path.with_file_name("x-00001-of-00001.safetensors");
    if path.ends_with(FILES[3]) { shard } else { path.into() }
}

/// Fills a file with zeros in place, keeping its length.
fn wipe(path: &Path) {
    let len = fs::metadata(path).unwrap().len() as usize;
    File::options().write(true).open(path).unwrap().write_all(&vec![0; len]).unwrap();
}

fn extremes(x: &Tensor![N]) -> [f32; 2] {
    [x.min(N).item(), x.max(N).item()]
}

#[test]
fn a_tensor_outlives_its_file() {
    let folder = scratch("outlives");
    for file in FILES {
        let path = folder.join(file);
        let data = save(&path, LARGE, 3.0);
        let x: Tensor![N] = match file {
            "x.npy" => load_npy(&path).unwrap(),
            _ => Archive::open(&path).unwrap().get("x").unwrap(),
        };
        wipe(&data);
        assert_eq!(extremes(&x), [3.0; 2], "{file}");
        fs::write(&data, "").unwrap();
        assert_eq!(extremes(&x), [3.0; 2], "{file}");
    }
}

#[test]
fn a_run_owns_its_weights_and_its_optimisers_state() {
    let path = scratch("owned").join("run.safetensors");
    let start = || (zeros(N::of(LARGE / 2)).requires_grad(), optim::Adam::new(0.5), seeded(0));
    let step = |weight: &mut Tensor![N], optimizer: &mut optim::Adam| {
        let grads = weight.sum(N).backward();
        optimizer.step(weight, &grads);
    };
    let (mut weight, mut optimizer, rng) = start();
    step(&mut weight, &mut optimizer);
    optim::checkpoint(&weight, [&optimizer], &rng).unwrap().save(&path).unwrap();

    let (mut resumed, mut optimizer, mut rng) = start();
    let (mut loaded, file) = (start().0, Archive::open(&path).unwrap());
    optim::resume(&file, &mut resumed, [&mut optimizer], &mut rng).unwrap();
    loaded.load_from(&file, &nn::LoadOptions::new().prefix("model")).unwrap();
    wipe(&path);
    // Under a constant gradient, each step of Adam is as long as its rate.
    step(&mut resumed, &mut optimizer);
    assert_close!(resumed, full(N::of(LARGE / 2), -1.0), atol = 1e-4);
    assert_close!(loaded, full(N::of(LARGE / 2), -0.5), atol = 1e-4);

    let refused = weight.load_from(&file, &nn::LoadOptions::new().prefix("model"));
    assert_refused(refused, ErrorKind::Io, &["run.safetensors", "has changed"]);
    fs::remove_file(path).unwrap();
}

#[test]
fn an_archive_whose_file_changes_gives_an_error() {
    let cut = |path: &Path| File::options().write(true).open(path).unwrap().set_len(1000).unwrap();
    // As `cp -p` does, from a file of the same size and age.
    let backdate = |path: &Path| {
        let time = fs::metadata(path).unwrap().modified().unwrap();
        wipe(path);
        File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    };
    let changes: [fn(&Path); _] = [wipe, cut, if cfg!(unix) { backdate } else { wipe }];
    for (file, change) in FILES.into_iter().flat_map(|file| changes.map(|change| (file, change))) {
        let path = scratch("changed").join(file);
        let data = save(&path, MEDIUM, 3.0);
        let archive = Archive::open(&path).unwrap();
        assert_eq!(extremes(&archive.get("x").unwrap()), [3.0; 2]);
        change(&data);
        assert_refused(archive.get_any("x"), ErrorKind::Io, &["has changed since it was opened"]);
    }
}

#[cfg(unix)]
#[test]
fn an_archive_reads_on_when_its_file_is_replaced_moved_or_removed() {
    use std::os::unix::fs::PermissionsExt;
    let changes: [fn(&Path, &Path); _] = [
        |path, _| drop(save(path, MEDIUM, 4.0)),
        |_, data| fs::rename(data, data.with_extension("old")).unwrap(),
        |_, data| fs::hard_link(data, data.with_extension("best")).unwrap(),
        |_, data| fs::set_permissions(data, PermissionsExt::from_mode(0o400)).unwrap(),
        |_, data| fs::remove_file(data).unwrap(),
    ];
    for (file, change) in FILES.into_iter().flat_map(|file| changes.map(|change| (file, change))) {
        let path = scratch("replaced").join(file);
        let data = save(&path, MEDIUM, 3.0);
        let archive = Archive::open(&path).unwrap();
        change(&path, &data);
        assert_eq!(extremes(&archive.get("x").unwrap()), [3.0; 2], "{file}");
    }
}

#[test]
fn a_mapped_file_is_read_in_place_and_can_be_saved_over() {
    for file in ["x.npy", "x.safetensors", "x.safetensors.index.json"] {
        let path = scratch("mapped").join(file);
        save(&path, 6, 3.0);
        // SAFETY: the file is this test's own, and is only ever replaced.
        let archive = unsafe { Archive::map(&path) }.unwrap();
        let [mut first, second]: [Tensor![N]; 2] = ["x", "x"].map(|name| archive.get(name).unwrap());
        assert_eq!(first.as_slice().unwrap().as_ptr(), second.as_slice().unwrap().as_ptr());
        drop(archive);

        tensor! { first += 1.0; }
        assert_eq!(values::<f32>(&Archive::open(&path).unwrap(), "x"), [3.0; 6]);
        save(&path, 2, 0.0);
        assert_eq!([first.to_vec(), second.to_vec()], [[4.0; 6], [3.0; 6]]);
    }
}

#[test]
fn large_and_mapped_files_load_as_small_ones_do() {
    let folder = scratch("large");
    let expected: Vec<f32> =
        (0..MEDIUM as u64 * 2).map(|at| shapewise_kernels::random_bits(0, at) as u32 as f32).collect();
    let mut writer = ArchiveWriter::new();
    writer
        .add("odd", &arange(Col).cast::<u8>())
        .add("x", &Tensor::from_vec(N::of(MEDIUM * 2), expected.clone()).unwrap());
    writer.save(folder.join("a.safetensors")).unwrap();
    writer.save(folder.join("a.npz")).unwrap();
    writer.save_compressed(folder.join("b.npz")).unwrap();
    for path in listing(&folder).into_iter().map(|file| folder.join(file)) {
        assert!(fs::metadata(&path).unwrap().len() > 1 << 20);
        // SAFETY: the file is this test's own, and is not written to.
        for archive in [Archive::open(&path).unwrap(), unsafe { Archive::map(&path) }.unwrap()] {
            assert!(values::<f32>(&archive, "x") == expected, "{path:?}");
            assert_eq!(values::<u8>(&archive, "odd"), [0, 1, 2]);
        }
    }
}

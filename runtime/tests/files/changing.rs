//! What has been loaded does not change with its file, and a file that changes gives an error, never a mixture.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::support::*;

/// 17 MiB of `f32`.
const LARGE: usize = 17 << 18;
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
        let data = save(&path, LARGE, 3.0);
        let archive = Archive::open(&path).unwrap();
        assert_eq!(extremes(&archive.get("x").unwrap()), [3.0; 2]);
        change(&data);
        assert_refused(archive.get_any("x"), ErrorKind::Io, &["has changed since it was opened"]);
    }
}

#[cfg(unix)]
fn shell(folder: &Path, command: &str) {
    let status = std::process::Command::new("sh").args(["-ec", command]).current_dir(folder).status();
    assert!(status.unwrap().success(), "{command}");
}

#[cfg(unix)]
#[test]
fn a_copy_of_the_same_size_and_age_is_told_by_any_of_its_tensors() {
    let folder = scratch("same-age");
    for before in [":", "chmod 600 other", "ln x.safetensors link", "touch -a x.safetensors"] {
        for (name, bias) in [("other", 2.0), ("x.safetensors", 1.0)] {
            let (path, half) = (folder.join("new.safetensors"), zeros(N::of(LARGE / 2)));
            let mut writer = ArchiveWriter::new();
            writer
                .add("a", &half)
                .add("b", &full(N::of(2), bias))
                .add("c", &half)
                .add("d", &zeros(N::of(9000)));
            writer.save(&path).unwrap();
            fs::rename(path, folder.join(name)).unwrap();
        }
        shell(&folder, "touch -r other x.safetensors");
        let archive = Archive::open(folder.join("x.safetensors")).unwrap();
        shell(&folder, before);
        assert_eq!(values::<f32>(&archive, "b"), [1.0; 2]);
        shell(&folder, "cp -p other x.safetensors");
        assert_refused(archive.get_any("b"), ErrorKind::Io, &["has changed since it was opened"]);
    }
}

#[cfg(unix)]
#[test]
fn an_archive_reads_on_after_whatever_leaves_its_tensors_alone() {
    for file in FILES {
        let folder = scratch("harmless");
        let path = folder.join(file);
        let data = save(&path, LARGE, 3.0);
        let archive = Archive::open(&path).unwrap();
        let check = |event| assert_eq!(extremes(&archive.get("x").unwrap()), [3.0; 2], "{file}: {event}");
        save(&folder.join("more.npy"), 3, 4.0);
        for event in [
            "chmod u+r $f",
            "mv $f g; mv g $f",
            "ln $f g; rm g",
            "touch -a $f",
            "cat more.npy >> $f",
            "chmod 600 $f; ln $f best",
        ] {
            shell(&folder, &format!("f={}; {event}", data.file_name().unwrap().display()));
            check(event);
        }
        save(&path, 1, 4.0);
        check("a save");
        fs::remove_dir_all(&folder).unwrap();
        check("removal");
    }
}

#[test]
fn a_file_under_16_mib_is_beyond_any_change_once_it_is_open() {
    for file in FILES {
        let path = scratch("held").join(file);
        let data = save(&path, (4 << 20) - 1024, 3.0);
        let archive = Archive::open(&path).unwrap();
        wipe(&data);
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
        (0..LARGE as u64 * 9 / 8).map(|at| shapewise_kernels::random_bits(0, at) as u32 as f32).collect();
    let mut writer = ArchiveWriter::new();
    writer
        .add("odd", &arange(Col).cast::<u8>())
        .add("x", &Tensor::from_vec(N::of(expected.len()), expected.clone()).unwrap());
    writer.save(folder.join("a.safetensors")).unwrap();
    writer.save(folder.join("a.npz")).unwrap();
    writer.save_compressed(folder.join("b.npz")).unwrap();
    for path in listing(&folder).into_iter().map(|file| folder.join(file)) {
        assert!(fs::metadata(&path).unwrap().len() > 16 << 20);
        // SAFETY: the file is this test's own, and is not written to.
        for archive in [Archive::open(&path).unwrap(), unsafe { Archive::map(&path) }.unwrap()] {
            assert!(values::<f32>(&archive, "x") == expected, "{path:?}");
            assert_eq!(values::<u8>(&archive, "odd"), [0, 1, 2]);
        }
    }
}

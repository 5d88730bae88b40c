//! What processes save together is an ordinary file, and they can load any.

use crate::training::Run;
use crate::*;
use shapewise::ErrorKind;
use shapewise::processes::{Group, World};
use std::path::PathBuf;

/// A folder that all processes know, which the first removes.
struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> Self {
        let first = Tensor::<(B,), i64>::from([i64::from(std::process::id())])
            .as_shard(B, World)
            .min(Shard::<B>)
            .item();
        let path = std::env::temp_dir().join(format!("shapewise-processes-{first}-{name}"));
        std::fs::create_dir_all(&path).unwrap();
        Self(path)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // The sum waits for every process to be done with the files.
        if !std::thread::panicking() && ones(Shard::<B>::of(1)).sum_all().item() > 0.0 && World.rank() == 0 {
            std::fs::remove_dir_all(&self.0).unwrap();
        }
    }
}

fn contents(file: &Archive) -> Vec<(String, Vec<f32>)> {
    let read = |entry: &shapewise::Entry| {
        let values = file.get_any(entry.name()).unwrap().cast::<f32>().unwrap().flatten::<_, f32>(H).unwrap();
        (format!("{} {:?} {:?}", entry.name(), entry.axis_names(), entry.sizes()), values.to_vec())
    };
    file.entries().map(read).collect()
}

#[test]
fn a_checkpoint_is_the_same_however_it_was_sharded() {
    fn saved<W: Axis>(run: &Run<W>, path: PathBuf) -> Archive {
        optim::checkpoint(&run.model, [&run.optimizer], &run.rng).unwrap().save(&path).unwrap();
        Archive::open(path).unwrap()
    }
    fn resumed<W: Axis>(file: &Archive, mut run: Run<W>) -> Run<W> {
        optim::resume(file, &mut run.model, [&mut run.optimizer], &mut run.rng).unwrap();
        run
    }
    let (mut plain, mut sharded, folder) =
        (Run::<F>::new(false), Run::<Hidden>::new(true), Folder::new("checkpoint"));
    assert_near(&sharded.epoch::<Batch>(), &plain.epoch::<B>());
    let [whole, parts] =
        [saved(&plain, folder.0.join("whole.safetensors")), saved(&sharded, folder.0.join("parts.npz"))];
    let sorted = |file| {
        contents(file)
            .into_iter()
            .collect::<std::collections::BTreeMap<_, _>>()
            .into_iter()
            .collect::<Vec<_>>()
    };
    assert_near(&sorted(&parts), &sorted(&whole));
    assert_eq!(parts.metadata(), whole.metadata());
    let want = plain.epoch::<B>();
    assert_near(&resumed(&whole, Run::<Hidden>::new(true)).epoch::<Batch>(), &want);
    assert_near(&resumed(&parts, Run::<F>::new(false)).epoch::<B>(), &want);
    assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 2);
}

#[test]
fn tensors_are_saved_whole_and_loaded_in_parts() {
    let (x, folder) = (device().arange((Batch::of(3), Hidden::of(5))), Folder::new("tensors"));
    let (archive, single) = (folder.0.join("x.safetensors"), folder.0.join("x.npy"));
    ArchiveWriter::new().add("x", &x).save(&archive).unwrap();
    save_npy(&single, &x).unwrap();
    let (file, want) = (Archive::open(&archive).unwrap(), arange((B::of(3), F::of(5))));
    assert_close!(file.get::<(B, F), f32>("x").unwrap(), want);
    assert_close!(load_npy::<(B, F), f32>(&single).unwrap(), want);
    assert_close!(file.get::<(Hidden, Batch), f32>("x").unwrap(), x);
    assert_close!(file.get_sized::<_, f32>("x", (Batch::of(3), Hidden::of(5))).unwrap(), x);
    assert_eq!(
        file.get_sized::<_, f32>("x", (Batch::of(4), Hidden::of(5))).unwrap_err().kind(),
        ErrorKind::Shape
    );
}

#[test]
fn a_failed_save_is_the_same_error_everywhere() {
    let (x, folder) = (device().ones(Shard::<B>::of(3)), Folder::new("failure"));
    let mut writer = ArchiveWriter::new();
    writer.add("x", &x);
    let error = writer.save(folder.0.join("absent/x.safetensors")).unwrap_err();
    assert!(error.kind() == ErrorKind::Io && error.to_string().contains("absent/x.safetensors"), "{error}");
    assert_eq!(writer.save(folder.0.join("x.txt")).unwrap_err().kind(), ErrorKind::Value);
    writer.save(folder.0.join("x.npz")).unwrap();
}

//! Writes the fixtures into the current folder. `.ci/checks/release --write` builds this against the release.

#[allow(dead_code, reason = "only the tests resume")]
mod saved;

use saved::*;
use shapewise::prelude::*;

fn grid<E: Element>(values: [E; 6]) -> Tensor![Row, Col; E] {
    Tensor::from_slice((Row, Col::of(3)), &values).unwrap()
}

fn add<E: Element>(archive: &mut ArchiveWriter, file: &str, name: &str, values: [E; 6]) {
    if can_hold(file, name) {
        archive.add(name, &grid(values));
    }
}

fn save_alone<E: Element>(name: &str, values: [E; 6]) {
    if can_hold("npy", name) {
        save_npy(format!("{name}.npy"), &grid(values)).unwrap();
    }
}

fn main() -> shapewise::Result<()> {
    for_each_type!(save_alone());
    for file in ARCHIVES {
        let mut archive = ArchiveWriter::new();
        archive.set_metadata(NOTE.0, NOTE.1);
        for_each_type!(add(&mut archive, file));
        match file {
            "sharded.safetensors.index.json" => archive.save_sharded(file, 120)?,
            "deflated.npz" => archive.save_compressed(file)?,
            _ => archive.save(file)?,
        }
    }

    let mut run = Run::new(0);
    drop(run.train());
    run.checkpoint().save("checkpoint.safetensors")?;
    let losses = run.train();
    run.model.save("model.safetensors")?;
    ArchiveWriter::new()
        .add("losses", &losses)
        .add("prediction", &predict(&run.model, Mode::eval()))
        .save("results.safetensors")
}

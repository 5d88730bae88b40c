//! The files that the last release saved open with the same values, and its training runs resume.
//!
//! The release's own code wrote everything in `fixtures`, through `.ci/checks/release --write`.

mod saved;

use crate::support::scratch;
use saved::*;
use shapewise::prelude::*;
use std::fmt::Debug;
use std::path::{Path, PathBuf};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/release/fixtures").join(name)
}

fn open(name: &str) -> Archive {
    Archive::open(fixture(name)).unwrap()
}

/// Compares the printed values, which tell `-0.0` from `0.0`.
fn assert_holds<E: Element + Debug>(found: Tensor![Row, Col; E], values: [E; 6]) {
    assert_eq!(format!("{:?}", found.to_vec()), format!("{values:?}"));
}

#[test]
fn npy_files_hold_their_values() {
    fn check<E: Element + Debug>(name: &str, values: [E; 6]) {
        if can_hold("npy", name) {
            assert_holds(load_npy(fixture(&format!("{name}.npy"))).unwrap(), values);
        }
    }
    for_each_type!(check());
}

#[test]
fn archives_hold_their_values_axis_names_and_metadata() {
    fn check<E: Element + Debug>(archive: &Archive, file: &str, name: &str, values: [E; 6]) {
        if can_hold(file, name) {
            assert_eq!(archive.entry(name).unwrap().axis_names().unwrap(), ["Row", "Col"]);
            assert_holds(archive.get(name).unwrap(), values);
        }
    }
    for file in ARCHIVES {
        let archive = open(file);
        assert_eq!(archive.metadata()[NOTE.0], NOTE.1, "{file}");
        for_each_type!(check(&archive, file));
    }
}

#[test]
fn a_saved_model_predicts_what_it_did() {
    let mut model = Run::new(1).model;
    model.load(fixture("model.safetensors")).unwrap();
    assert_close!(predict(&model, Mode::eval()), open("results.safetensors").get("prediction").unwrap());
}

#[test]
fn a_checkpoint_is_resumed_with_nothing_lost() {
    let (old, mut run) = (open("checkpoint.safetensors"), Run::new(1));
    run.resume(&old);
    let path = scratch("release").join("checkpoint.safetensors");
    run.checkpoint().save(&path).unwrap();
    let new = Archive::open(path).unwrap();

    let values = |file: &Archive, name: &str| -> Vec<f64> {
        file.get_any(name).unwrap().cast::<f64>().unwrap().flatten(Rest).unwrap().to_vec()
    };
    assert_eq!((new.metadata(), new.entries().len()), (old.metadata(), old.entries().len()));
    for entry in old.entries() {
        assert_eq!(values(&new, entry.name()), values(&old, entry.name()), "{}", entry.name());
    }
}

#[test]
fn a_resumed_run_goes_on_as_it_did_under_the_release() {
    let (results, mut run) = (open("results.safetensors"), Run::new(1));
    run.resume(&open("checkpoint.safetensors"));
    assert_close!(run.train(), results.get("losses").unwrap());
    assert_close!(predict(&run.model, Mode::eval()), results.get("prediction").unwrap());
}

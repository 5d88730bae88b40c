//! With 256 MiB of address space, what does not fit is refused, the process lives on, and nothing is lost.

use std::fs::{self, File};
use std::path::Path;

use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::files::*;
use crate::process::{again, assert_passes, given_path};
use crate::refusal;

const MIB: usize = 1 << 20;

/// Calls `prepare` on a folder, and then `check` on the same folder under the cap.
fn under_cap(test: &str, prepare: impl FnOnce(&Path), check: impl FnOnce(&Path)) {
    if let Some(folder) = given_path() {
        return check(&folder);
    }
    let folder = scratch(test);
    prepare(&folder);
    assert_passes(again(&format!("capped::{test}"), "ulimit -v 262144;", &folder));
    fs::remove_dir_all(folder).unwrap();
}

fn floats(bytes: usize) -> Tensor![N] {
    ones(N::of(bytes / 4))
}

#[test]
fn operations_are_refused_and_change_nothing() {
    under_cap(
        "operations_are_refused_and_change_nothing",
        |_| (),
        |folder| {
            // The pool keeps this buffer, and must give it up for the next, which is of another size.
            drop(floats(120 * MIB));
            let x = floats(150 * MIB);
            let (mut y, marked) = (x.clone(), x.clone().requires_grad());
            for outcome in [
                refusal(|| floats(1024 * MIB)),
                refusal(|| x.exp()),
                refusal(|| x.to_vec()),
                refusal(|| x.sort(N)),
                refusal(|| x.unstack(N)),
                refusal(|| y.fill(0.0)),
                refusal(|| tensor!(y += 1.0)),
                refusal(|| tensor!(marked.square().sum(N)).backward()),
            ] {
                assert!(outcome.as_ref().is_some_and(|why| why.contains("out of memory")), "{outcome:?}");
            }
            assert_eq!([y.min(N).item(), y.max(N).item()], [1.0, 1.0]);

            let path = folder.join("x.npy");
            save_npy(&path, &arange(Row)).unwrap();
            assert_refused(save_npy(&path, &x.expand(Row)), ErrorKind::Memory, &["x.npy", "out of memory"]);
            assert_eq!(listing(folder), ["x.npy"]);
            assert_eq!(values::<f32>(&Archive::open(path).unwrap(), "x"), [0.0, 1.0]);

            // A vector does not come from the pool, but needs its room just the same.
            drop((x, y, marked));
            assert_eq!(floats(80 * MIB).to_vec().len(), 20 * MIB);
        },
    );
}

#[test]
fn hostile_checkpoints_are_refused() {
    under_cap(
        "hostile_checkpoints_are_refused",
        |folder| {
            (0..)
                .zip(hostile_checkpoints())
                .for_each(|(at, (file, _))| fs::write(folder.join(at.to_string()), file).unwrap())
        },
        |folder| {
            assert!(listing(folder).len() > 10);
            listing(folder)
                .iter()
                .for_each(|name| assert_refused(Archive::open(folder.join(name)), ErrorKind::Format, &[]));
        },
    );
}

#[test]
fn a_model_loads_and_runs_where_a_second_copy_of_it_would_not_fit() {
    const SIDE: usize = 8192;
    // As `f32`, each layer alone would pass the cap.
    let build =
        |rng: &mut Rng| [(); 4].map(|()| nn::Linear::new(N::of(SIDE), M::of(SIDE), rng).without_bias());
    under_cap(
        "a_model_loads_and_runs_where_a_second_copy_of_it_would_not_fit",
        |folder| {
            let (names, bytes) = (["0.weight", "1.weight", "2.weight", "3.weight"], SIDE * SIDE / 32 * 18);
            let tensors = [0, 1, 2, 3].map(|at| (names[at], &[SIDE as u64; 2][..], 2, (at * bytes) as u64));
            fs::write(folder.join("model.gguf"), gguf(&[], &tensors, 4 * bytes)).unwrap();
        },
        |folder| {
            let file = Archive::open(folder.join("model.gguf")).unwrap();
            let layers = Module::from_archive(&file, &nn::LoadOptions::new(), build).unwrap();
            let x = ones(N::of(SIDE)).requires_grad();
            assert_eq!(layers[3].forward(&x).sum(M).backward().of(&x).to_vec(), [0.0; SIDE]);
        },
    );
}

#[test]
fn attention_fits_where_its_scores_would_not() {
    under_cap(
        "attention_fits_where_its_scores_would_not",
        |_| (),
        |_| {
            // The scores would take 268 MB. They are all equal, so each query takes the mean of the values.
            let (len, keys) = (8192, ones((M::of(8192), Row)));
            let values = keys.clone().requires_grad();
            let y = ones((N::of(len), Row)).attention(&keys, &values, Row, M);
            assert_close!(y, y.ones_like());
            assert_close!(y.sum_all().backward().of(&values), keys);
        },
    );
}

/// A deflate stream of `start` and then `mebibytes` of zeros. Each piece ends on a byte, so pieces can be repeated.
fn bomb(start: &[u8], mebibytes: usize) -> Vec<u8> {
    use miniz_oxide::{DataFormat, MZFlush, deflate};
    let piece = |bytes: &[u8], flush| {
        let (mut state, mut out) = (Box::<deflate::core::CompressorOxide>::default(), vec![0; MIB]);
        state.set_format_and_level(DataFormat::Raw, 6);
        let step = deflate::stream::deflate(&mut state, bytes, &mut out, flush);
        assert_eq!(step.bytes_consumed, bytes.len());
        out[..step.bytes_written].to_vec()
    };
    let zeros = piece(&vec![0; MIB], MZFlush::Full).repeat(mebibytes);
    [piece(start, MZFlush::Full), zeros, piece(&[], MZFlush::Finish)].concat()
}

#[test]
fn files_cannot_exhaust_memory() {
    let (small, large) = (npy_of("|u1", "(4,)", &[]), npy_of("|u1", "(1073741824,)", &[]));
    let prepare = |folder: &Path| {
        let write = |name: &str, bytes: Vec<u8>| fs::write(folder.join(name), bytes).unwrap();
        write("lying.npz", zip_of(&bomb(&small, 1024), small.len() + 4, 0, 1));
        write("large.npz", zip_of(&bomb(&large, 1024), large.len() + 1024 * MIB, 0, 1));
        // A header of 64 KiB deflates to a hundred bytes, so a small file has room for thousands.
        let long_shape = npy_of("|u1", &format!("({})", "1,".repeat(32_000)), &[0]);
        let long_type = npy_of(&"x".repeat(64_000), "()", &[]);
        for (name, member) in [("shapes.npz", long_shape), ("types.npz", long_type)] {
            write(name, zip_of(&bomb(&member, 0), member.len(), 0, 5_000));
        }
        let notes = vec![r#"{"a":0}"#; 2_500_000].join(",");
        let header =
            format!(r#"{{"x":{{"dtype":"U8","shape":[1],"data_offsets":[0,1],"notes":[{notes}]}}}}"#);
        write("notes.safetensors", safetensors(&header, &[7]));
        write("sparse.npy", large.clone());
        let sparse = File::options().append(true).open(folder.join("sparse.npy")).unwrap();
        sparse.set_len((large.len() + 1024 * MIB) as u64).unwrap();

        // An index that spells one shard of 4 MiB in 200 ways.
        let mut writer = ArchiveWriter::new();
        (0..200).for_each(|at| _ = writer.add(at.to_string(), &floats(MIB / 50)));
        writer.save(folder.join("one.safetensors")).unwrap();
        let places: Vec<_> =
            (0..200).map(|at| format!(r#""{at}": "{}one.safetensors""#, "./".repeat(at))).collect();
        write("index.json", format!(r#"{{"weight_map": {{{}}}}}"#, places.join(",")).into());
    };
    under_cap("files_cannot_exhaust_memory", prepare, |folder| {
        let open = |name: &str| Archive::open(folder.join(name));
        assert_refused(
            open("lying.npz").unwrap().get_any("x"),
            ErrorKind::Format,
            &["inflates to more than"],
        );
        assert_refused(
            open("large.npz").unwrap().get_any("x"),
            ErrorKind::Memory,
            &["large.npz", "out of memory"],
        );
        assert_refused(
            open("sparse.npy").unwrap().get_any("sparse"),
            ErrorKind::Memory,
            &["sparse.npy", "memory"],
        );
        assert_refused(open("shapes.npz"), ErrorKind::Format, &["32000 axes"]);
        assert_refused(open("types.npz"), ErrorKind::Format, &["`descr`"]);
        assert_eq!(values::<u8>(&open("notes.safetensors").unwrap(), "x"), [7]);
        assert_eq!(open("index.json").unwrap().entries().len(), 200);
    });
}

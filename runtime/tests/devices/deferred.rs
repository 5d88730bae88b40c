//! Checks that a GPU makes without being waited for.

use std::sync::mpsc::channel;
use std::thread;

use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::{B, D, Vocab, assert_names, gpu, panic_of, two_gpus};

/// These tests also run on machines that have no `target` folder.
fn scratch(name: &str) -> std::path::PathBuf {
    std::env::temp_dir().join(format!("shapewise-{}-{name}", std::process::id()))
}

fn rows(device: Device, ids: [i64; 3]) -> Tensor![B, D] {
    let ids = Tensor::from_slice(B::of(3), &ids).unwrap().to(&device);
    device.ones((Vocab, D)).take(Vocab, &ids)
}

/// Checks that `fails` panics on the CPU, and that on the GPU the next read does, with those words and this line.
#[track_caller]
fn assert_deferred<R>(gpu: Device, fails: impl Fn(Device) -> R) {
    let (at_once, line) = (panic_of(|| fails(Device::cpu())), std::panic::Location::caller().line());
    fails(gpu);
    let later = panic_of(|| gpu.ones(()).item());
    assert!(later.starts_with(&format!("{at_once}\n  at {}:{line}:", file!())), "{later:?}, not {at_once:?}");
    assert_eq!(gpu.ones(()).item(), 1.0);
}

#[gpu_test::test]
fn the_next_read_gives_the_message_of_the_cpu_and_the_line_at_fault() {
    let gpu = gpu(0);
    let ids = |on: Device| tensor!([B; i64] = [1, 7, -2]).to(&on);
    let logits = |on: Device| on.ones((B::of(3), Vocab));
    let layer = |on: Device| {
        let mut layer = nn::Embedding::new(Vocab, D, &mut seeded(0));
        layer.move_to(&on);
        layer
    };
    assert_deferred(gpu, |on| -> Tensor![B, D] { on.ones((Vocab, D)).take(Vocab, &ids(on)) });
    assert_deferred(gpu, |on| tensor!({ on.ones((Vocab, D)) }.exp().take(Vocab, { ids(on) })));
    assert_deferred(gpu, |on| -> Tensor![B, D] { layer(on).forward(&ids(on)) });
    assert_deferred(gpu, |on| logits(on).requires_grad().cross_entropy(&ids(on), Vocab).backward());
    assert_deferred(gpu, |on| on.zeros(Vocab).scatter_add(Vocab, &ids(on), &on.ones(B::of(3))));
    assert_deferred(gpu, |on| ids(on).one_hot(Vocab));
    assert_deferred(gpu, |on| (logits(on) * f32::NAN).categorical(Vocab, &mut seeded(0)));
}

#[gpu_test::test]
fn every_way_to_wait_reports_the_first_failure_once() {
    let gpu = gpu(0);
    let path = scratch("deferred.npy");
    let ways: [&dyn Fn(Tensor![B, D]) -> String; 6] = [
        &|x| panic_of(|| x.to_vec()),
        &|x| panic_of(|| x.to(&Device::cpu())),
        &|x| panic_of(|| x.to_string()),
        &|x| panic_of(|| audit(|| x.exp())),
        &|x| shapewise::save_npy(&path, &x).unwrap_err().to_string(),
        &|_| {
            gpu.synchronize()
                .inspect_err(|it| assert_eq!(it.kind(), ErrorKind::Value))
                .unwrap_err()
                .to_string()
        },
    ];
    for wait in ways {
        let both = rows(gpu, [0, 8, 0]) + rows(gpu, [9, 0, 0]);
        assert_names(&wait(both.clone()), &["`take`: index 8 does not lie on axis `Vocab`"]);
        assert_eq!(both.select(D, 0).to_vec(), [1.0, 1.0, 2.0]);
    }
}

#[gpu_test::test]
fn the_operation_that_finds_a_failure_adds_nothing_to_its_message() {
    let gpu = gpu(0);
    let layer = || {
        let mut layer = nn::Linear::new(Vocab, D, &mut seeded(0));
        layer.move_to(&gpu);
        layer
    };
    let assert_bare = |wait: &mut dyn FnMut()| {
        drop(rows(gpu, [0, 8, 0]));
        let message = panic_of(wait);
        assert!(message.starts_with("`take`: index 8") && message.ends_with("waited for"), "{message}");
    };
    assert_bare(&mut || layer().move_to(&Device::cpu()));
    assert_bare(&mut || drop(ones(D).requires_grad().to(&gpu).sum_all().backward()));
    #[cfg(feature = "ndarray")]
    assert_bare(&mut || drop(gpu.ones(D).into_ndarray()));

    // The optimiser's state follows the model to the CPU at the next step.
    let (mut layer, mut optimizer) = (layer(), optim::Adam::new(0.1));
    let grads = layer.forward(&gpu.ones(Vocab)).sum_all().backward();
    optimizer.step(&mut layer, &grads);
    layer.move_to(&Device::cpu());
    let grads = layer.forward(&ones(Vocab)).sum_all().backward();
    assert_bare(&mut || optimizer.step(&mut layer, &grads));
}

/// A program that tries again after an error of the disk would otherwise save what a bad step has left.
#[gpu_test::test]
fn a_failure_is_a_bad_value_to_a_save_or_a_load() {
    let gpu = gpu(0);
    let path = |ending: &str| scratch(&format!("kind.{ending}"));
    let mut layer = nn::Linear::new(Vocab, D, &mut seeded(0));
    layer.move_to(&gpu);
    let tied = || vec![layer.clone(), layer.clone()];
    tied().save(path("safetensors")).unwrap();
    let mut writer = shapewise::ArchiveWriter::new();
    writer.add("x", &gpu.ones(D));
    let ways: [&dyn Fn() -> shapewise::Result<()>; 6] = [
        &|| shapewise::save_npy(path("npy"), &gpu.ones(D)),
        &|| layer.save(path("safetensors")),
        &|| layer.save(path("npz")),
        &|| writer.save_compressed(path("npz")),
        &|| writer.save_sharded(path("safetensors.index.json"), 4),
        // This compares the tied tensors. It also shows that the failed save has left the file whole.
        &|| tied().load(path("safetensors")),
    ];
    for wait in ways {
        drop(rows(gpu, [0, 8, 0]));
        let error = wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Value, "{error}");
        assert_names(&error.to_string(), &["`take`: index 8"]);
    }
}

#[test]
#[ignore = "needs two GPUs"]
fn two_gpus_pass_a_failure_on_with_its_result() {
    let [first, second] = two_gpus();
    let moved = rows(first, [0, 8, 0]).to(&second);
    assert_names(&panic_of(|| moved.to_vec()), &["index 8", "cuda:0"]);
}

#[test]
#[ignore = "needs two GPUs"]
fn two_gpus_report_a_cause_on_one_and_not_its_effect_on_the_other() {
    let [first, second] = two_gpus();
    let logits = rows(first, [0, 8, 0]).to(&second).ln();
    let drawn: Tensor![B; i64] = logits.categorical(D, &mut seeded(0));
    assert_names(&panic_of(|| drawn.to_vec()), &["`take`: index 8", "cuda:0"]);
    [first, second].iter().for_each(|gpu| gpu.synchronize().unwrap());
}

#[gpu_test::test]
fn a_failure_reaches_another_thread_only_with_a_result() {
    let gpu = gpu(0);
    let ((send, receive), (finish, finished)) = (channel(), channel::<()>());
    let worker = thread::spawn(move || {
        send.send([rows(gpu, [0, 1, 2]), rows(gpu, [0, 8, 0])]).unwrap();
        finished.recv().unwrap();
    });
    let [sound, spoilt] = receive.recv().unwrap();
    assert_eq!(sound.sum_all().item(), 9.0);
    assert_names(&panic_of(|| spoilt.sum_all().item()), &["index 8"]);
    finish.send(()).unwrap();
    worker.join().unwrap();
}

#[gpu_test::test]
fn a_failure_reaches_another_thread_with_what_was_written_in_place() {
    let gpu = gpu(0);
    let (mut written, untouched) = (rows(gpu, [0; 3]), gpu.ones(D));
    written.view_mut().assign(&rows(gpu, [0, 8, 0]));
    assert_eq!(thread::spawn(move || untouched.to_vec()).join().unwrap(), [1.0; 3]);
    assert_names(&thread::spawn(move || panic_of(|| written.to_vec())).join().unwrap(), &["index 8"]);

    let mut layer = nn::Embedding::new(Vocab, D, &mut seeded(0));
    layer.move_to(&gpu);
    let grads = layer.forward(&tensor!([B; i64] = [0, 8]).to(&gpu)).sum_all().backward();
    optim::AdamW::new(0.1).step(&mut layer, &grads);
    let path = scratch("spoilt.safetensors");
    let saved = thread::spawn(move || layer.save(path)).join().unwrap();
    assert_names(&saved.unwrap_err().to_string(), &["index 8"]);
}

#[gpu_test::test]
fn a_failure_that_another_thread_found_waits_for_its_own() {
    let gpu = gpu(0);
    drop(rows(gpu, [0, 8, 0]));
    assert_eq!(thread::spawn(move || rows(gpu, [0, 1, 2]).sum_all().item()).join().unwrap(), 9.0);
    assert_names(&gpu.synchronize().unwrap_err().to_string(), &["index 8"]);
}

#[test]
#[ignore = "needs a GPU to itself"]
fn alone_the_failure_of_a_thread_that_has_ended_goes_to_any() {
    let gpu = gpu(0);
    thread::spawn(move || drop(rows(gpu, [0, 8, 0]))).join().unwrap();
    assert_names(&gpu.synchronize().unwrap_err().to_string(), &["index 8"]);
    gpu.synchronize().unwrap();
}

/// Gradients of two layouts and two types, with more of one kind than a launch sums, all in proportion to `size`.
fn gradients(
    device: Device,
    size: f32,
) -> (shapewise::Gradients, impl Fn(&shapewise::Gradients) -> Vec<f32>) {
    let rows: Vec<_> = (0..10).map(|_| device.ones(D).requires_grad()).collect();
    let half = device.ones((Vocab, D)).cast::<shapewise::bf16>().requires_grad();
    let slopes = device.arange(D) * size;
    let start = tensor!(half.cast::<f32>() * slopes).sum_all();
    let loss = rows.iter().fold(start, |loss, row| loss + (row * &slopes).sum_all());
    (loss.backward(), move |grads| {
        let rows = rows.iter().flat_map(|row| grads.of(row).to_vec());
        rows.chain(grads.of(&half).cast::<f32>().to_vec()).collect()
    })
}

fn assert_clips_as_the_host_does(device: Device) {
    for (size, max) in [(1.0, 2.0), (1.0, 100.0), (0.0, 1.0), (1.0, 0.0), (2f32.powi(100), 1.0)] {
        let ((mut ours, read_ours), (mut theirs, read_theirs)) =
            (gradients(device, size), gradients(Device::cpu(), size));
        let (norm, expected) = (ours.clip_norm_on_device(max), theirs.clip_norm(max));
        assert_eq!(norm.device(), device);
        assert!((norm.item() - expected).abs() <= 1e-6 * expected, "{norm}, not {expected}");
        for (found, expected) in read_ours(&ours).into_iter().zip(read_theirs(&theirs)) {
            assert!((found - expected).abs() <= 1e-6 * expected, "{found}, not {expected}");
        }
    }
}

const BAD_NORM: &str = "`clip_norm_on_device`: the gradients' norm is";

#[test]
fn clipping_on_the_cpu_agrees_with_the_host_and_refuses_a_norm_that_is_not_finite() {
    assert_clips_as_the_host_does(Device::cpu());
    assert_names(&panic_of(|| gradients(Device::cpu(), f32::NAN).0.clip_norm_on_device(1.0)), &[BAD_NORM]);
}

#[gpu_test::test]
fn clipping_on_the_device_agrees_with_clipping_on_the_host() {
    assert_clips_as_the_host_does(gpu(0));
}

#[gpu_test::test]
fn clipping_on_the_device_refuses_a_norm_that_is_not_finite() {
    let gpu = gpu(0);
    let (mut grads, read) = gradients(gpu, f32::NAN);
    let _norm = grads.clip_norm_on_device(1.0);
    assert_names(&panic_of(|| read(&grads)), &[BAD_NORM, file!()]);
    assert_eq!(read(&grads), [0.0; 45]);
}

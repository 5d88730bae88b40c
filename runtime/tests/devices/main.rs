//! Devices as a user meets them. `kernels/emulator/test` runs this with two GPUs.

mod attention;
mod attention_settings;
mod deferred;
mod derivatives;
mod hidden;
mod norms;

use std::panic::{AssertUnwindSafe, catch_unwind};

use shapewise::ErrorKind;
use shapewise::prelude::*;

axes! { B, Vocab = 5, D = 3 }

/// The GPU with this ordinal. `kernels/gpu/run` knows a machine with only one by the words of the failure.
#[track_caller]
fn gpu(ordinal: u32) -> Device {
    match Device::cuda(ordinal) {
        Ok(gpu) => gpu,
        Err(why) => {
            panic!("this test needs cuda:{ordinal}, so it must be a `gpu_test::test` or be ignored: {why}")
        }
    }
}

/// For ignored tests whose names start with `two_gpus_`.
fn two_gpus() -> [Device; 2] {
    [0, 1].map(gpu)
}

fn panic_of<R>(f: impl FnOnce() -> R) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(f)) else { panic!("it did not panic") };
    *payload.downcast().unwrap()
}

#[track_caller]
fn assert_names(message: &str, words: &[&str]) {
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

#[test]
fn a_name_that_is_no_device_is_refused() {
    assert_eq!("cpu".parse::<Device>().unwrap(), Device::cpu());
    for name in ["", "gpu", "CUDA", "cuda:", "cuda:-1", "cuda:one", "cuda:0:1", "cpu:0", "cuda:99999999999"] {
        let error = name.parse::<Device>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Device);
        assert_names(&error.to_string(), &[&format!("{name:?}"), "cuda:N"]);
    }
}

#[test]
fn a_device_that_is_not_there_is_an_error() {
    let error = "cuda:99".parse::<Device>().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device);
    assert_names(
        &error.to_string(),
        if cfg!(feature = "cuda") { &["cuda:99"] } else { &["cuda:99", "feature"] },
    );
    assert_eq!(Cuda::try_from(Device::cpu()).unwrap_err().kind(), ErrorKind::Device);
}

#[test]
fn the_best_device_is_a_gpu_if_there_is_one() {
    assert_eq!(Device::best(), Device::cuda(0).unwrap_or(Device::cpu()));
}

/// `kernels/emulator/test` also looks at what this prints.
#[test]
#[ignore = "needs a machine whose GPU is missing or cannot be used"]
fn without_a_usable_gpu_the_best_device_is_the_cpu() {
    assert_eq!([Device::best(), Device::best()], [Device::cpu(); 2]);
}

#[test]
#[ignore = "needs two GPUs"]
fn two_gpus_have_names_that_round_trip() {
    let [first, second] = two_gpus();
    assert_eq!(
        ["cuda", "cuda:0", "cuda:1"].map(|name| name.parse::<Device>().unwrap()),
        [first, first, second]
    );
    assert_eq!((second.to_string(), Cuda::try_from(second).unwrap().ordinal()), ("cuda:1".into(), 1));
}

#[gpu_test::test]
fn tensors_pinned_to_a_gpu_compute_and_print() {
    let gpu = gpu(0);
    let cuda = Cuda::try_from(gpu).unwrap();
    let x: Tensor![B, D; f32, Cuda] = arange((B::of(2), D)).to(&cuda);
    let total: Tensor![D; f32, Cuda] = tensor!((x * x + 1.0).sum(B));
    assert_eq!((total.to_vec(), total.device(), total.as_slice()), (vec![11.0, 19.0, 31.0], cuda, None));
    assert_names(&total.to_string(), &["cuda:0", "31"]);
}

fn assert_never_meet(here: Device, there: Device) {
    let (x, y, ids) = (ones((Vocab, D)).to(&here), ones(D).to(&there), index(B::of(2)).to(&there));
    let rows = ones((B::of(2), D));
    for message in [
        panic_of(|| tensor!(x + y)),
        panic_of(|| tensor!(x.dot(y, D))),
        panic_of(|| tensor!(x.take(Vocab, ids))),
        panic_of(|| rows.to(&here).concat(&rows.to(&there), B)),
        panic_of(|| x.clone().assign(&y)),
    ] {
        assert_names(&message, &[&here.to_string(), &there.to_string()]);
    }
}

#[gpu_test::test]
fn the_cpu_and_a_gpu_never_meet() {
    let gpu = gpu(0);
    assert_never_meet(gpu, Device::cpu());
    assert_never_meet(Device::cpu(), gpu);
}

#[test]
#[ignore = "needs two GPUs"]
fn two_gpus_never_meet() {
    let [first, second] = two_gpus();
    assert_never_meet(first, second);
}

#[test]
#[ignore = "needs two GPUs"]
fn two_gpus_pass_a_gradient_back_through_every_transfer() {
    let [first, second] = two_gpus();
    let w = arange(D).requires_grad();
    let far = w.pin_memory(&first).to(&first).square().to(&second);
    let gradient = tensor!((far * 3.0).sum(D)).backward().of(&w);
    assert_eq!((gradient.device(), gradient.to_vec()), (Device::cpu(), vec![0.0, 6.0, 12.0]));
}

#[gpu_test::test]
fn a_write_after_an_upload_does_not_reach_it() {
    let gpu = gpu(0);
    let mut staged = arange(D).pin_memory(&gpu);
    let uploaded = staged.to(&gpu);
    staged.fill(9.0);
    assert_eq!((uploaded.to_vec(), staged.to_vec()), (vec![0.0, 1.0, 2.0], vec![9.0; 3]));
}

#[gpu_test::test]
fn a_write_on_a_gpu_shows_in_no_other_tensor() {
    let gpu = gpu(0);
    let before = zeros((B::of(2), D)).to(&gpu);
    let mut after = before.clone();
    after.view_mut().select(D, 1).fill(4.0);
    assert_eq!((before.to_vec(), after.to_vec()), (vec![0.0; 6], vec![0.0, 4.0, 0.0, 0.0, 4.0, 0.0]));
}

#[gpu_test::test]
fn the_audit_shows_transfers() {
    let gpu = gpu(0);
    let x = ones(D);
    let (_, report) = audit(|| x.to(&gpu).to(&gpu).to(&Device::cpu()));
    let steps: Vec<_> =
        report.steps().iter().map(|step| (step.operation(), step.device(), step.bytes())).collect();
    assert_eq!(steps, [("to", gpu, 12), ("to", gpu, 0), ("to", Device::cpu(), 12)]);
    assert_names(&report.to_string(), &["cuda:0"]);
}

#[gpu_test::test]
fn bad_data_and_a_full_device_panic_by_name_and_the_gpu_goes_on() {
    let gpu = gpu(0);
    let (table, ids) = (ones((Vocab, D)).to(&gpu), index(B::of(7)).to(&gpu));
    assert_names(&panic_of(|| tensor!(table.take(Vocab, ids)).to_vec()), &["5", "Vocab"]);
    assert_names(&panic_of(|| tensor!(ids / ids)), &["division by zero"]);
    assert_names(&panic_of(|| table.expand(B::of(1 << 40)).contiguous()), &["out of memory", "cuda:0"]);
    gpu.synchronize().unwrap();
    assert_eq!(table.sum_all().item(), 15.0);
}

#[gpu_test::test]
fn a_diagram_has_the_same_cells_on_a_gpu() {
    let cells = |device: Device| {
        let x = arange((B::of(100), Vocab, D)).to(&device).select(D, 1).reorder((Vocab, B));
        let svg = x.diagram_with(&index(Vocab).to(&device)).above(x.storage_diagram()).to_string();
        Vec::from_iter(svg.lines().filter(|line| line.starts_with("<g><title>")).map(String::from))
    };
    let on_gpu = cells(gpu(0));
    assert!(on_gpu.iter().any(|cell| cell.contains("Vocab=4, B=99: 1498.0 (group 4)")));
    assert_eq!(on_gpu, cells(Device::cpu()));
}

//! DLPack on a GPU. The other library is played by a tensor that has been handed over, which only its descriptor can reach.

use dlpark::ffi::DLDevice;
use gpu_test::test;
use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::lender::*;
use crate::{Col, M, N, assert_refused};

fn gpu() -> Cuda {
    Cuda::new(0).unwrap()
}

#[test]
fn a_view_at_any_address_is_shared_and_computed_with() {
    let whole = arange((N::of(5), M::of(301))).to(&gpu());
    for start in [0, 1, 3, 64, 67] {
        let view = whole.slice(N, 1..).slice(M, start..);
        let (expected, lent) = (view.to(&Cpu), view.into_dlpack());
        let address = first_address(&lent);
        assert_eq!(lent.validate().unwrap().device(), DLDevice::cuda(0));

        let x: Tensor<(N, M), f32, Cuda> = take(lent).unwrap();
        assert_eq!(tensor!(x * 2.0).to_vec(), tensor!(expected * 2.0).to_vec());
        assert_eq!(x.sum(M).to_vec(), expected.sum(M).to_vec());
        assert_close!(x.softmax(M).to(&Cpu), expected.softmax(M));
        assert_eq!(first_address(&x.into_dlpack()), address);
    }
}

#[test]
fn foreign_memory_on_a_gpu_is_never_written() {
    let source = arange(Col).to(&gpu());
    let mut x: Tensor![Col] = take(source.clone().into_dlpack()).unwrap();
    assert_refused(x.as_mut_slice(), ErrorKind::Device, &["cuda:0"]);
    x += 1.0;
    assert_eq!((x.to_vec(), source.to_vec()), (vec![1.0, 2.0, 3.0], vec![0.0, 1.0, 2.0]));
    assert_eq!(x.to_bytes(), Vec::from_iter([1.0f32, 2.0, 3.0].iter().flat_map(|value| value.to_ne_bytes())));
}

#[test]
fn masks_are_shared() {
    let x = arange(N::of(6)).to(&gpu());
    let lent = tensor!(x > 2.0).slice(N, 1..).into_dlpack();
    let address = first_address(&lent);
    let mask: Tensor![N; bool] = take(lent).unwrap();
    assert_eq!(mask.to_vec(), [false, false, true, true, true]);
    assert_eq!(first_address(&mask.into_dlpack()), address);
}

#[test]
fn work_that_is_held_back_ends_before_memory_is_released() {
    for step in 0..4 {
        let y = gpu().replay(|| {
            let x: Tensor![N] = take(full(N::of(2000), step as f32).to(&gpu()).into_dlpack()).unwrap();
            (0..6).fold(zeros(N::of(2000)).to(&x.device()), |sum, _| tensor!(sum + x))
        });
        assert_eq!(y.to_vec(), [6.0 * step as f32; 2000]);
    }
}

#[test]
#[should_panic(expected = "`take`")]
fn a_bad_index_is_reported_before_the_result_leaves() {
    let ids: Tensor![N; i64] = Tensor::from_slice(N::of(1), &[7]).unwrap();
    let (table, ids) = (arange(Col).to(&gpu()), ids.to(&gpu()));
    let _ = tensor!(table.take(Col, ids)).into_dlpack();
}

#[test]
#[ignore = "needs the emulator's log, and no other test beside it"]
fn waits_for_every_stream_whenever_memory_enters_or_is_released() {
    let log = || std::fs::read_to_string(std::env::var("EMULATOR_LOG").unwrap()).unwrap();
    let lent = arange(Col).to(&gpu()).into_dlpack();
    let waits = |before: usize| log()[before..].matches("wait for a context").count();

    let before = log().len();
    let x: Tensor![Col] = take(lent).unwrap();
    assert_eq!(waits(before), 1);
    let y = tensor!(x + 1.0);
    assert_eq!(waits(before), 1);
    // Once as the borrower, and once as the lender.
    drop(x);
    assert_eq!((waits(before), y.to_vec()), (3, vec![1.0, 2.0, 3.0]));
}

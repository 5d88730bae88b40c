//! DLPack on the CPU.

use std::ptr::null_mut;
use std::sync::Arc;

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDataType, DLDataTypeCode as Code, DLDevice, DLManagedTensor, DLTensor};
use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::lender::*;
use crate::{Col, M, N, Row, assert_refused};

fn counting(len: usize) -> Arc<Vec<f32>> {
    Arc::new((0..len).map(|at| at as f32).collect())
}

#[test]
fn every_layout_comes_in_and_goes_back() {
    let memory = counting(200);
    for (rows, columns) in [(3, 4), (1, 4), (3, 1), (0, 4), (3, 0)] {
        for (down, across) in
            [-9, -1, 0, 1, 2, 4, 9].into_iter().flat_map(|a| [-5, -1, 0, 1, 3].map(|b| (a, b)))
        {
            let foreign = lent(&memory, &[rows, columns], &[down, across], |tensor| tensor.byte_offset = 400);
            let x: Tensor![N, M] = take(foreign).unwrap();
            let expected =
                (0..rows).flat_map(|i| (0..columns).map(move |j| (100 + i * down + j * across) as f32));
            assert_eq!(x.sizes(), [rows as usize, columns as usize]);
            assert_eq!(tensor!(x + 0.0).to_vec(), Vec::from_iter(expected), "{down} {across}");

            let runs_backwards = (down < 0 && rows > 1) || (across < 0 && columns > 1);
            if !runs_backwards && !x.is_empty() {
                let back = x.into_dlpack();
                assert_eq!(first_address(&back), memory[100..].as_ptr().addr());
                assert_eq!(back.validate().unwrap().strides(), Some(&[down.abs(), across.abs()][..]));
            }
        }
    }
    assert_eq!(Arc::strong_count(&memory), 1);
}

#[test]
fn every_element_type_has_the_standards_code() {
    fn check<E: Element>(value: E, code: u8, bits: u8) {
        let dtype = DLDataType::scalar(Code(code), bits);
        let memory = Arc::new(vec![E::default(), value]);
        let x: Tensor![N; E] = take(lent(&memory, &[2], &[1], |tensor| tensor.dtype = dtype)).unwrap();
        assert_eq!((x.to_vec(), x.as_slice().unwrap().as_ptr()), (memory.to_vec(), memory.as_ptr()));
        assert_eq!(x.into_dlpack().validate().unwrap().dtype(), dtype);
    }
    check(-7i32, 0, 32);
    check(i64::MIN, 0, 64);
    check(200u8, 1, 8);
    check(f16::from_f32(1.5), 2, 16);
    check(1.5f32, 2, 32);
    check(1.5f64, 2, 64);
    check(bf16::from_f32(1.5), 4, 16);
    check(true, 6, 8);
}

#[test]
fn foreign_memory_is_never_written() {
    let memory = counting(6);
    let fresh = || -> Tensor![Row, Col] { take(lent(&memory, &[2, 3], &[3, 1], |_| ())).unwrap() };
    let writes: [fn(&mut Tensor![Row, Col]); 6] = [
        |x| x.fill(9.0),
        |x| *x += 1.0,
        |x| x.view_mut().select(Row, 0).fill(9.0),
        |x| x.as_mut_slice().unwrap()[0] = 9.0,
        // An operator reuses the buffer of an operand that it owns.
        |x| *x = std::mem::replace(x, zeros((Row, Col))) + 1.0,
        |x| *x = std::mem::replace(x, zeros((Row, Col))).exp(),
    ];
    for write in writes {
        let mut x = fresh();
        write(&mut x);
        assert_ne!(x.to_vec(), *memory);
        assert_eq!((&*memory, Arc::strong_count(&memory)), (&*counting(6), 1));
    }
    assert_refused(fresh().try_view_mut(), ErrorKind::WouldCopy, &["another library"]);
}

#[test]
fn the_owner_gets_its_memory_back_with_the_last_view() {
    let memory = counting(6);
    let x: Tensor![Row, Col] = take(lent(&memory, &[2, 3], &[3, 1], |_| ())).unwrap();
    let passed_on = x.select(Row, 1).into_dlpack();
    drop(x);
    assert_eq!(Arc::strong_count(&memory), 2);
    std::thread::spawn(move || drop(passed_on)).join().unwrap();
    assert_eq!(Arc::strong_count(&memory), 1);
}

#[test]
fn only_a_write_that_shows_nowhere_else_is_allowed() {
    let is_read_only = |x: Tensor![Row, Col]| x.into_dlpack().flags().contains(DlpackFlags::READ_ONLY);
    let kept = zeros((Row, Col));
    assert!(is_read_only(kept.clone()));
    assert!(!is_read_only(kept));
    assert!(is_read_only(arange(Col).expand(Row).reorder((Row, Col))));

    let memory = counting(6);
    for flags in [DlpackFlags::empty(), DlpackFlags::READ_ONLY] {
        let mut foreign = lent(&memory, &[2, 3], &[3, 1], |_| ());
        // SAFETY: nothing writes the memory, whatever the flag says.
        unsafe { *foreign.flags_mut() = flags };
        assert_eq!(take::<(Row, Col), f32, Device>(foreign).unwrap().into_dlpack().flags(), flags);
    }

    // What has been lent keeps its values when the tensor is written.
    let mut x = arange(Col);
    let borrowed = x.clone().into_dlpack();
    x.fill(9.0);
    assert_eq!(take::<(Col,), f32, Cpu>(borrowed).unwrap().to_vec(), [0.0, 1.0, 2.0]);
}

#[test]
fn old_descriptors_and_scalars_are_taken() {
    let memory = counting(6);
    let without_strides =
        lent_as::<DLManagedTensor, _>(&memory, &[2, 3], &[0, 0], |tensor| tensor.strides = null_mut());
    assert_eq!(take::<(Row, Col), f32, Device>(without_strides).unwrap().to_vec(), *memory);
    let scalar: Tensor![] = take(lent(&memory, &[], &[], |tensor| tensor.byte_offset = 8)).unwrap();
    assert_eq!(take::<(), f32, Device>(scalar.into_dlpack()).unwrap().item(), 2.0);
    let empty: Tensor![N, Col] =
        take(lent(&memory, &[0, 3], &[3, 1], |tensor| tensor.data = null_mut())).unwrap();
    assert_eq!(empty.into_dlpack().validate().unwrap().shape(), [0, 3]);
}

#[test]
fn misaligned_elements_and_odd_truths_are_copied() {
    let bytes = Arc::new([&[0][..], &1.5f32.to_ne_bytes(), &[0; 4], &2.5f32.to_ne_bytes()].concat());
    let x: Tensor![N] = take(lent(&bytes, &[2], &[2], |tensor| tensor.byte_offset = 1)).unwrap();
    assert_eq!(x.to_vec(), [1.5, 2.5]);

    let as_bool = |tensor: &mut DLTensor| tensor.dtype = DLDataType::scalar(Code::BOOL, 8);
    let bytes = Arc::new(vec![0u8, 2, 1, 255]);
    let mask: Tensor![N; bool] = take(lent(&bytes, &[4], &[1], as_bool)).unwrap();
    assert_eq!(
        (mask.to_bytes(), tensor!(!mask).to_vec()),
        (vec![0, 1, 1, 1], vec![true, false, false, false])
    );
    let between: Tensor![N; bool] = take(lent(&bytes, &[2], &[2], as_bool)).unwrap();
    assert_eq!(between.to_vec(), [false, true]);
}

#[test]
fn what_does_not_fit_is_refused_and_given_back() {
    let memory = counting(6);
    let refused = |shape: &[i64], strides: &[i64], edit: fn(&mut DLTensor), kind, words: &[&str]| {
        assert_refused(take::<(N, Col), f32, Device>(lent(&memory, shape, strides, edit)), kind, words);
        assert_eq!(Arc::strong_count(&memory), 1);
    };
    refused(&[6], &[1], |_| (), ErrorKind::Shape, &["[N, Col=3]", "[6]", "rank"]);
    refused(&[1; 9], &[1; 9], |_| (), ErrorKind::Shape, &["rank is 9"]);
    refused(&[3, 2], &[2, 1], |_| (), ErrorKind::Shape, &["`Col` is 2, not 3"]);
    refused(&[-2, 3], &[3, 1], |_| (), ErrorKind::Format, &["negative"]);
    refused(&[2, 3], &[i64::MAX, 1], |_| (), ErrorKind::Memory, &[]);
    refused(&[2, 3], &[i64::MIN, 1], |_| (), ErrorKind::Memory, &[]);

    let edited = |edit, kind, words| refused(&[2, 3], &[3, 1], edit, kind, words);
    edited(|tensor| tensor.dtype.bits = 64, ErrorKind::ElementType, &["float32", "float64"]);
    edited(|tensor| tensor.dtype.code = Code::UINT, ErrorKind::ElementType, &["uint32"]);
    edited(|tensor| tensor.dtype.lanes = 4, ErrorKind::ElementType, &["float32x4"]);
    edited(|tensor| tensor.data = null_mut(), ErrorKind::Format, &["null"]);
    edited(|tensor| tensor.device = DLDevice::metal(0), ErrorKind::Device, &["device type 8"]);
    edited(|tensor| tensor.device = DLDevice::cuda(99), ErrorKind::Device, &["cuda:99"]);

    let on_gpu = lent(&memory, &[6], &[1], |tensor| tensor.device = DLDevice::cuda(0));
    assert_refused(take::<(N,), f32, Cpu>(on_gpu), ErrorKind::Device, &["the CPU", "cuda:0"]);
    assert_refused(
        take::<(N,), f32, Cuda>(lent(&memory, &[6], &[1], |_| ())),
        ErrorKind::Device,
        &["CUDA", "cpu"],
    );
    assert_refused(
        take::<(N, Twin<N>), f32, Cpu>(lent(&memory, &[2, 3], &[3, 1], |_| ())),
        ErrorKind::Shape,
        &["one size"],
    );
}

#[test]
fn gradients_reach_foreign_inputs() {
    let x = take::<(N,), f32, Device>(lent(&counting(6), &[3], &[2], |_| ())).unwrap().requires_grad();
    assert_eq!(tensor!((x * x).sum(N)).backward().of(&x).to_vec(), [0.0, 4.0, 8.0]);
}

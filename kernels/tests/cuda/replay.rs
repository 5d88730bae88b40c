//! Steps that are replayed as graphs give the bits that they give when each kernel is launched alone.

use std::panic::catch_unwind;
use std::thread;

use gpu_test::test;
use shapewise_kernels::{
    Array, Binary, DType, Distribution, Instr, Place, Result, Scalar, map, matmul, random, softmax,
};

use crate::programs::{binary, of_two_inputs};
use crate::support::{FLOATS, agree, array, sample, values_of};

fn plus(x: &Array, number: f64) -> Result<Array> {
    let program = binary(Binary::Add, Instr::Input(0), Instr::Const(Scalar::Float(number)), x.dtype());
    map(&program, std::slice::from_ref(x), x.dims(), x.place())
}

fn sum(a: Array, b: Array) -> Result<Array> {
    map(&of_two_inputs(Binary::Add, a.dtype()), &[a.clone(), b], a.dims(), a.place())
}

/// More launches than one graph takes, of every sort. Its constants, samples and uploads depend on `number`.
fn step(x: &Array, weights: &Array, number: usize) -> Result<Array> {
    let (dims, dtype, place) = (x.dims(), x.dtype(), x.place());
    (0..5).try_fold(x.clone(), |x, layer| {
        let noise = random(Distribution::Uniform, 7, (1000 * number + layer) as u64, dims, dtype, place)?;
        let given = array(
            dims,
            &Vec::from_iter((0..x.layout().count()).map(|at| (at % (number + 2)) as f64)),
            dtype,
            place,
        );
        let zeros = Array::full(dims, Scalar::Int(0), dtype, place)?;
        let x = plus(&matmul(&x.copy()?, weights)?, number as f64 / 8.0)?;
        softmax(&sum(sum(x, noise)?, sum(given, zeros)?)?, 1, false)
    })
}

/// The result of each of eight steps.
fn history(dtype: DType, gpu: Place, replayed: bool) -> Vec<Vec<f64>> {
    let (mut x, weights) = (sample(&[3, 8], dtype, gpu), sample(&[8, 8], dtype, gpu));
    let mut advance = |number| {
        let next = || step(&x, &weights, number).unwrap();
        x = if replayed { gpu.replay(next) } else { next() };
        values_of(&x)
    };
    (0..8).map(&mut advance).collect()
}

#[test]
fn steps_give_the_same_bits_whatever_other_threads_do() {
    let gpu = gpu!();
    thread::scope(|scope| {
        for dtype in [DType::F32, DType::F32, DType::BF16] {
            scope.spawn(move || assert_eq!(history(dtype, gpu, true), history(dtype, gpu, false)));
        }
    });
}

#[test]
fn a_step_agrees_with_the_cpu() {
    agree(gpu!(), "a step", |place| {
        place.replay(|| step(&sample(&[3, 8], DType::F64, place), &sample(&[8, 8], DType::F64, place), 3))
    });
}

#[test]
fn a_step_may_change_its_sizes_branch_read_nest_and_panic() {
    let gpu = gpu!();
    for number in 0..12 {
        let (len, links) = (1 + 300 * number, 6 + number % 2);
        let chain = |x: Array| (0..links).fold(x, |x, _| plus(&x, number as f64).unwrap());
        let last = gpu.replay(|| {
            let x = chain(Array::full(&[len], Scalar::Int(1), DType::F32, gpu).unwrap());
            assert_eq!(values_of(&x), vec![(1 + links * number) as f64; len]);
            chain(gpu.replay(|| chain(x)))
        });
        assert_eq!(values_of(&last), vec![(1 + 3 * links * number) as f64; len]);
    }
    let unfinished = catch_unwind(|| {
        gpu.replay(|| {
            std::panic::panic_any(plus(&Array::full(&[2], Scalar::Int(1), DType::F32, gpu).unwrap(), 2.0))
        })
    });
    let left = unfinished.unwrap_err().downcast::<Result<Array>>().unwrap();
    assert_eq!(values_of(&left.unwrap()), [3.0; 2]);
}

#[test]
fn another_thread_sees_what_a_step_has_made_so_far() {
    let gpu = gpu!();
    gpu.replay(|| {
        let x = plus(&Array::full(&[4], Scalar::Int(1), DType::F32, gpu).unwrap(), 2.0).unwrap();
        assert_eq!(thread::spawn(move || values_of(&plus(&x, 4.0).unwrap())).join().unwrap(), [7.0; 4]);
    });
}

/// A product recurs only at the same addresses, so this needs freed memory to be reused.
#[test]
#[ignore = "needs a GPU to itself, and the reuse of memory"]
fn alone_most_launches_of_a_loop_go_as_graphs() {
    let gpu = gpu!();
    for dtype in FLOATS {
        let (expected, before) = (history(dtype, gpu, false), gpu.replayed_launches());
        assert_eq!(history(dtype, gpu, true), expected);
        // Each of eight steps has five layers of ten launches.
        let replayed = gpu.replayed_launches() - before;
        assert!(replayed >= 4 * 50, "{replayed} in {dtype}");
    }
}

#[test]
#[ignore = "needs a GPU of 1 MiB that has not started cuBLAS, with reuse on"]
fn tiny_gpu_goes_on_after_a_step_finds_no_room_for_cublas() {
    let gpu = gpu!();
    let x = array(&[1, 1], &[3.0], DType::F32, gpu);
    let ballast = Array::full(&[1000 << 10], Scalar::Int(0), DType::U8, gpu).unwrap();
    assert!(gpu.replay(|| matmul(&x, &x)).is_err());
    assert_eq!(x.scalar(), Ok(Scalar::Float(3.0)));
    // The freed block is kept as a spare, which the step must give up.
    drop(ballast);
    assert_eq!(gpu.replay(|| matmul(&x, &x)).unwrap().scalar(), Ok(Scalar::Float(9.0)));
}

#[test]
#[ignore = "needs a GPU of 33 MiB, with reuse on"]
fn small_gpu_keeps_no_workspace_when_products_cannot_be_recorded() {
    let gpu = gpu!();
    let x = array(&[1, 1], &[1.0], DType::F32, gpu);
    let zeros = |kib: usize| Array::full(&[kib << 10], Scalar::Int(0), DType::U8, gpu);
    let step = || (0..8).try_fold(x.clone(), |power, _| matmul(&power, &x));
    step().unwrap();
    // This leaves room for the workspace, but then none for a second handle of cuBLAS.
    let ballast = zeros(1000).unwrap();
    for _ in 0..5 {
        assert_eq!(gpu.replay(step).unwrap().scalar(), Ok(Scalar::Float(1.0)));
    }
    drop(ballast);
    assert_eq!(zeros(32 << 10).err(), None);
}

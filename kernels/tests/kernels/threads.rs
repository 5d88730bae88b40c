//! Results are the same, bit for bit, however the work is shared out, and right while the limits change.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use shapewise_kernels::*;

use crate::fused::program;
use crate::support::*;

/// One result per parallel kernel, each large enough to be shared.
fn arrays() -> Vec<Array> {
    let sample = |dims: &[usize]| {
        random(Distribution::Normal, 1, dims[0] as u64, dims, DType::F32, Place::Cpu).unwrap()
    };
    let (x, row, heads) = (sample(&[530, 530]), sample(&[1, 530]), sample(&[3, 200, 24]));
    let turned = axes_last(&x, &[0]);
    let steps =
        [Instr::Input(0), Instr::Input(1), Instr::Unary(Unary::Tanh, 0), Instr::Binary(Binary::Mul, 1, 2)];
    let (chain, inputs) = (program(&steps.map(|instr| (instr, DType::F32))), [x.clone(), turned.clone()]);
    let sum = |over| map_reduce(&chain, &inputs, x.dims(), Place::Cpu, Reduce::Sum, over);
    let cast = |x: &Array, dtype| {
        let steps = program(&[(Instr::Input(0), DType::F32), (Instr::Cast(0), dtype)]);
        map(&steps, std::slice::from_ref(x), x.dims(), Place::Cpu).unwrap()
    };
    let (thick, query) = (sample(&[70, 530]), sample(&[3, 1, 24]));
    let outputs = [(2, AxisSet::EMPTY), (3, AxisSet::one(0)), (2, AxisSet::one(1)), (3, AxisSet::all(2))];
    let many =
        map_many(&chain, &outputs.map(|(step, over)| Output { step, over }), &inputs, x.dims(), Place::Cpu);
    let [stored, by_column, by_row, total] = many.unwrap().try_into().unwrap();
    // Light steps run as machine code, which reads an element that repeats along a row from a temporary.
    let light = [
        Instr::Input(0),
        Instr::Input(1),
        Instr::Binary(Binary::Sub, 0, 1),
        Instr::Binary(Binary::Mul, 2, 1),
        Instr::Binary(Binary::Add, 3, 0),
    ];
    let (light, column) =
        (program(&light.map(|instr| (instr, DType::F32))), x.layout().select(1, 0).insert(1, 530));
    let results = [
        map(&light, &[x.clone(), x.view(column)], x.dims(), Place::Cpu),
        Ok(stored),
        Ok(by_column),
        Ok(by_row),
        Ok(total),
        map(&chain, &inputs, x.dims(), Place::Cpu),
        sum(AxisSet::one(0)),
        sum(AxisSet::one(1)),
        sum(AxisSet::all(2)),
        turned.copy(),
        softmax(&x, 0, false),
        normalize(&x, 1, true, 1e-5, None, None),
        matmul(&x, &turned),
        matmul(&row, &x),
        matmul(&row, &turned),
        product_with_axes(&x, &x.view(x.layout().windows(1, 3, 9, 1)), 1).unwrap(),
        attention(&heads, &heads, &heads, None, true, 0.2),
        attention(&query, &heads, &heads, None, false, 0.2),
        matmul(&thick, &x),
        matmul(&cast(&thick, DType::F64), &axes_last(&cast(&thick, DType::F64), &[0])),
        matmul(&sample(&[4000, 32]), &sample(&[32, 32])),
        softmax(&x, 1, true),
        normalize(&x, 0, false, 1e-5, None, None),
        arg_reduce(&x, 1, true),
        cumsum(&x, 1, false),
        cumsum(&x.view(x.layout().reshape(&[530 * 530]).unwrap()), 0, true),
        argsort(&thick, 1, false),
        random(Distribution::Uniform, 1, 0, x.dims(), DType::F32, Place::Cpu),
        Ok(cast(&turned, DType::BF16)),
    ];
    results.into_iter().map(Result::unwrap).chain(of_matrices(&x)).collect()
}

/// Thin and small products, factorisations, and the gradients of attention, from parts of a large square matrix.
fn of_matrices(x: &Array) -> Vec<Array> {
    let view = |dims: &[usize], strides: &[usize]| x.view(Layout::new(dims, strides, 0));
    let (few, small, n) = (view(&[5, 530], &[530, 1]), view(&[3000, 5, 5], &[25, 5, 1]), 300);
    let entry = |at: usize| if at / n == at % n { 20.0 } else { (at * at % 101) as f32 / 200.0 - 0.25 };
    let definite = Array::from_vec(&[n, n], (0..n * n).map(entry).collect()).unwrap();
    let results = [
        matmul(&few, x),
        matmul(&few, &axes_last(x, &[0])),
        matmul(&small, &small),
        matmul(&view(&[1, 280_000], &[0, 1]), &view(&[280_000, 1], &[1, 0])),
        matmul(&view(&[40, 5000], &[1, 40]), &view(&[5000, 50], &[50, 1])),
        solve(&definite, &view(&[n, 70], &[70, 1])),
        cholesky(&definite),
        shapewise_kernels::decompose(&view(&[200, 140], &[530, 1]), shapewise_kernels::Decomposition::Svd)
            .map(|parts| parts.left.unwrap()),
        shapewise_kernels::decompose(&view(&[301, 5, 5], &[25, 5, 1]), shapewise_kernels::Decomposition::Svd)
            .map(|parts| parts.left.unwrap()),
    ];
    let gradients = [1, 6].map(|heads| {
        let (q, k) = (view(&[heads, 70, 24], &[999, 24, 1]), view(&[heads, 500, 24], &[777, 24, 1]));
        let task = Attention::new(&q, &k, &k, None, true, 0.2);
        let bias = view(&[heads, 70, 500], &[0, 500, 1]);
        let dropout = Some(WeightDropout::new(0.3, 5));
        let weighting = Weighting { window: Some(400), soft_cap: Some(3.0), dropout, ..task.weighting };
        let varied = Attention { bias: Some(&bias), weighting, ..task };
        let [plain, of_varied] = [(task, None), (varied, Some(AxisSet::one(0)))]
            .map(|(task, shared)| task.untraced_gradients(&q, shared).unwrap().unwrap());
        plain
            .operands
            .into_iter()
            .chain(of_varied.operands)
            .chain(of_varied.bias)
            .chain([varied.run().unwrap()])
    });
    results.into_iter().map(Result::unwrap).chain(gradients.into_iter().flatten()).collect()
}

fn results() -> Vec<Vec<u8>> {
    arrays().iter().map(|array| array.as_bytes().unwrap().to_vec()).collect()
}

/// Each instruction set rounds in its own way, and the other tests compare each with plain loops.
#[test]
fn the_limits_may_change_while_kernels_run() {
    let (_turn, sets, done) = (exclusive(), instruction_sets(), AtomicBool::new(false));
    let expected: Vec<_> = arrays().iter().map(read).collect();
    let rounds = || {
        for _ in 0..3 {
            arrays().iter().zip(&expected).for_each(|(found, expected)| assert_close(found, expected, 500.0));
        }
    };
    let pool = rayon_core::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut rng = Rng::with_seed(0);
            while !done.load(Relaxed) {
                pick(&mut rng, &sets).limit();
                if rng.u8(..8) == 0 {
                    set_threads(rng.usize(..5));
                }
                // A thread that wakes gets a core at once, even from a kernel.
                std::thread::sleep(Duration::from_micros(20));
            }
            Isa::Avx512.limit();
            set_threads(0);
        });
        let outcome = scope.spawn(|| (rounds(), pool.install(rounds))).join();
        done.store(true, Relaxed);
        assert!(outcome.is_ok());
    });
}

#[test]
fn results_do_not_depend_on_the_thread_count() {
    for_cases(1, |_| {
        set_threads(1);
        let alone = results();
        for count in [2, 3, 7] {
            set_threads(count);
            assert_eq!(threads(), count);
            assert!(results() == alone, "{count} threads");
        }
        set_threads(0);
        let pool = rayon_core::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
        assert_eq!(pool.install(threads), 5);
        assert!(pool.install(results) == alone, "inside a pool");
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert!(results() == alone, "beside other callers"));
            }
        });
    });
}

#[test]
fn inside_a_pool_the_smaller_count_holds() {
    let _turn = exclusive();
    set_threads(4);
    let pool = rayon_core::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!((threads(), pool.install(threads)), (4, 1));
    set_threads(1);
    let pool = rayon_core::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    assert_eq!(pool.install(threads), 1);
    set_threads(0);
}

#[test]
fn the_first_bad_index_is_the_one_reported() {
    let ids = Array::from_vec(&[100_000], (0..100_000i64).collect()).unwrap();
    let table = Array::full(&[40_000, 4], Scalar::Int(0), DType::F32, Place::Cpu).unwrap();
    let out = [Source { left: None, right: Some(0) }, Source { left: Some(1), right: None }];
    assert_eq!(
        gather(&table, 0, &ids, &out).unwrap_err(),
        Error::IndexOutOfRange { index: 40_000, len: 40_000 }
    );
}

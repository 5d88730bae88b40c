//! Bytes and graph nodes. The counts and the pool of buffers belong to the process, so each test has its own.

use crate::recurrences::{Recurrence, WRITTEN, by_hand, stacked};
use crate::support::*;
use allocation_counter::measure;
use shapewise::prelude::*;

axes! { B = 64, D = 16, Ff = 512, Item = 4, C = 32, H = 96, W = 96 }

/// The most that `f` has on the heap at once. Buffers that the pool already holds are not seen, so it must be cold.
fn peak_of(f: impl FnOnce()) -> usize {
    measure(f).bytes_max as usize
}

type Pass = fn(Recurrence, &Vector, usize) -> Vector;

/// Each way to write takes a few times the buffer, where a copy for each step would take `STEPS` times.
fn assert_linear(pass: Pass, buffers: usize, ways: &[(&str, Recurrence)]) {
    const STEPS: usize = 500;
    const UNITS: usize = 256;
    let slope = difference(|step| by_hand(0.9 + step, STEPS));
    // What each run leaves in the pool may serve the next, so only the sum of the peaks bounds the last one.
    let mut pooled = 0;
    for (name, run) in [("stack", stacked as Recurrence)].iter().chain(ways) {
        let w = vector(&[0.9; UNITS]).requires_grad();
        let counts = measure(|| assert_near(&pass(*run, &w, STEPS), [slope; UNITS], ROUGH));
        let peak = pooled + counts.bytes_max as i64;
        pooled += counts.bytes_current;
        eprintln!("{name}: at most {:.1} MB", peak as f64 / 1e6);
        assert!(peak < (buffers * STEPS * UNITS * size_of::<f64>()) as i64, "{name} takes {peak} bytes");
    }
}

#[test]
fn a_recurrence_takes_linear_memory_in_backward() {
    alone(|| assert_linear(|run, w, steps| run(w, steps).sum(N).backward().of(w), 20, &WRITTEN));
}

#[test]
fn a_recurrence_takes_linear_memory_in_grad() {
    alone(|| assert_linear(|run, w, steps| run(w, steps).sum(N).grad(w), 40, &WRITTEN));
}

#[test]
fn a_recurrence_takes_linear_memory_in_jvp() {
    alone(|| assert_linear(|run, w, steps| jvp(|w| run(w, steps), w, &w.ones_like()).1, 40, &WRITTEN));
}

#[test]
fn a_recurrence_takes_linear_memory_in_a_second_derivative() {
    let pass: Pass = |run, w, steps| {
        let slope = run(w, steps).sum(N).grad(w);
        assert!(slope.sum(N).backward().of(w).is_finite().all(N).item());
        slope
    };
    // The second pass holds a gradient of full size for each expanded step, with `stack` as with a buffer.
    let ways = Vec::from_iter(WRITTEN.into_iter().filter(|(name, _)| *name != "an expanded step"));
    alone(|| assert_linear(pass, 40, &ways));
}

#[test]
fn an_lstm_takes_linear_memory_up_to_a_second_derivative() {
    alone(|| {
        axes! { T }
        let lstm = nn::Lstm::new(D, C, T, &mut seeded(0));
        let peaks = [200, 800].map(|steps| {
            let x = ones((T::of(steps), D)).requires_grad();
            peak_of(|| {
                drop(lstm.forward(&x, Mode::eval()).0.sum_all().grad(&x).square().sum_all().backward())
            })
        });
        assert!(peaks[1] < 5 * peaks[0], "{peaks:?}");
    });
}

#[test]
fn recomputed_layers_keep_their_inputs_and_peak_at_one_layer() {
    alone(|| {
        let (rng, inner) = (&mut seeded(0), B::LEN * Ff::LEN * size_of::<f32>());
        let block = |_| (nn::Linear::new(D, Ff, rng), nn::Gelu, nn::Linear::new(Ff, D, rng));
        let plain = nn::Sequential(Vec::from_iter((0..16).map(block)));
        let lean = nn::Sequential(Vec::from_iter(plain.0.iter().cloned().map(nn::Recomputed)));
        let x = randn((B, D), rng);
        let run = |forward: &dyn Fn() -> Tensor![B, D]| {
            let (before, mut kept) = (Cpu.memory_in_use(), 0);
            let peak = peak_of(|| {
                let loss = forward().mean_all();
                kept = Cpu.memory_in_use() - before;
                drop(loss.backward());
            });
            (kept, peak)
        };
        let (kept, peak) = run(&|| lean.forward(&x, Mode::eval()));
        assert!(kept <= 17 * B::LEN * D::LEN * size_of::<f32>(), "{kept} bytes are kept");
        // The weights' gradients alone are eight times the inner value.
        assert!(peak < 20 * inner, "the peak is {peak} bytes");
        let (kept, _) = run(&|| plain.forward(&x, Mode::eval()));
        assert!(kept >= 32 * inner, "{kept} bytes are kept");
    });
}

/// Both passes of a sum over `f` hold little besides the input, the result and their gradients.
fn assert_no_windows_are_held<Y: Shape>(f: impl Fn(&Tensor![Item, C, H, W]) -> Tensor<Y>) {
    // Only this thread's allocations are counted.
    shapewise::set_threads(1);
    let (x, mut data) = (ones((Item, C, H, W)).requires_grad(), 0);
    let peak = peak_of(|| {
        let y = f(&x);
        data = (x.element_count() + y.element_count()) * size_of::<f32>();
        assert!(y.sum_all().backward().of(&x).sum_all().item() > 0.0);
    });
    // A large buffer asks for a huge page more than it uses. The windows would be over six times the input.
    assert!(peak < 2 * data, "the peak is {peak} bytes, for {data} of input and result");
}

#[test]
fn a_depthwise_convolution_holds_no_windows() {
    axes! { Out = 32, One = 1, K = 7 }
    let weight = ones((Out, One, K, Twin::<K>)).requires_grad();
    alone(|| {
        assert_no_windows_are_held(|x| x.conv(&weight, (C, H, W), Conv::new().padding::<3>().groups(32)))
    });
}

#[test]
fn a_convolution_holds_no_windows() {
    axes! { Out = 8, K = 3 }
    let weight = ones((Out, C, K, Twin::<K>)).requires_grad();
    alone(|| assert_no_windows_are_held(|x| x.conv(&weight, (C, H, W), Conv::new().padding::<1>())));
}

#[test]
fn pooling_holds_no_windows() {
    let pool = Pool::size::<5>().stride::<2>().padding::<2>();
    axes! { Rows = 48, Columns = 48 }
    alone(|| {
        assert_no_windows_are_held(|x| x.max_pool_as((H, W), pool, (Rows, Columns)));
        assert_no_windows_are_held(|x| x.avg_pool_as((H, W), pool, (Rows, Columns)));
    });
}

#[test]
fn nothing_outlives_the_results() {
    fn f(x: &Vector, w: &Scalar) -> Vector {
        let (input, weight) = (x.clone(), w.clone());
        let y = recompute(x, move |x| (x * &weight).exp().map_gradient(|grad| grad * 1.0));
        y.softmax(N) + x.square().with_vjp(x, move |grad| grad * &input * 2.0)
    }
    let uses: [fn(&Vector, &Scalar) -> Scalar; 7] = [
        |x, w| f(x, w).norm(N),
        |x, w| f(x, w).norm(N).grad(w).grad(w),
        |x, w| jvp(|x| f(x, w), x, x).1.norm(N),
        |x, w| vjp(|x| f(x, w), x, x).1.norm(N),
        |x, w| jacobian(|w| f(x, w), w).norm(N),
        |x, w| jacobian_each(|x| (x * w).exp(), x, N).norm(N),
        |x, w| hessian(|w| f(x, w).norm(N), w),
    ];
    alone(|| {
        let (x, w) = (vector(&[0.5, 1.0]), scalar(0.3).requires_grad());
        let counts = || (live_graph_nodes(), Cpu.memory_in_use());
        let before = counts();
        for used in uses {
            let y = used(&x, &w);
            assert!(live_graph_nodes() > 0);
            drop(y);
            assert_eq!(counts(), before);
            drop(used(&x, &w).backward());
            assert_eq!(counts(), before);
        }
        for used in &uses[2..] {
            let kept = [no_grad(|| used(&x, &w)), used(&x, &w.detach())];
            assert_eq!((live_graph_nodes(), kept[0].item()), (0, kept[1].item()));
        }
    });
}

#[test]
fn a_loss_with_a_penalty_holds_no_graph_after_backward() {
    alone(|| {
        let (x, w) = (vector(&[0.5, 1.0]).requires_grad(), scalar(0.3).requires_grad());
        let score = (&x * &w).tanh().sum(N);
        let nodes = live_graph_nodes();
        drop(no_grad(|| score.grad(&x)));
        assert_eq!(live_graph_nodes(), nodes);
        let loss = score.grad(&x).norm(N) + &score;
        let _gradients = loss.backward();
        assert_eq!(live_graph_nodes(), 0);
    });
}

#[test]
fn ordering_and_sampling_take_little_room_beside_their_results() {
    const LEN: usize = 3_000_000;
    alone(|| {
        // Only this thread's allocations are counted.
        shapewise::set_threads(1);
        let (long, rng) = (N::of(LEN), &mut seeded(0));
        let mut bytes = vec![1u8; LEN];
        bytes[2] = 9;
        let x = Tensor::from_vec(long, bytes).unwrap();
        assert!(peak_of(|| assert_eq!(x.argmax(N).item(), 2)) < LEN / 10);
        assert!(peak_of(|| assert_eq!(x.top_k(N, D).1.select(D, 0).item(), 2)) < LEN / 5);
        // A large buffer is rounded up by a quarter at most, and aligned to 2 MiB.
        let room = |bytes: usize| bytes + bytes / 4 + (2 << 20);
        assert!(peak_of(|| assert_eq!(x.flip(N).select(N, LEN - 3).item(), 9)) < room(LEN));
        assert!(peak_of(|| drop(arange(long))) < room(4 * LEN));
        assert!(peak_of(|| drop(randperm(long, rng))) < room(8 * LEN));
    });
}

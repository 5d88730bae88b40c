//! The rules that the reference states for edge cases.

use crate::{DEVICE, assert_panics};
use shapewise::prelude::*;

axes! { N, M, T, S, Dh = 1 }

fn vector<E: Element>(elements: &[E]) -> Tensor![N; E] {
    Tensor::from_slice(N::of(elements.len()), elements).unwrap().to(&*DEVICE)
}

#[test]
fn empty_reductions_give_their_identity_or_are_refused() {
    let none = vector::<f32>(&[]);
    assert_eq!([none.sum(N), none.prod(N), none.norm(N)].map(|x| x.item()), [0.0, 1.0, 0.0]);
    assert_eq!(none.logsumexp(N).item(), f32::NEG_INFINITY);
    assert!(none.mean(N).item().is_nan() && none.var(N, 0).item().is_nan());
    assert_eq!([vector::<bool>(&[]).any(N).item(), vector::<bool>(&[]).all(N).item()], [false, true]);
    assert_panics("axis `N` is empty", || none.max(N));
    assert_panics("axis `N` is empty", || none.min(N));
    assert_panics("axis `N` is empty", || none.argmax(N));
}

#[test]
fn long_sums_are_exact() {
    // On an emulated device, 2^25 elements would take minutes; 2^16 still overflows a half-precision total.
    if *DEVICE == Device::cpu() {
        assert_eq!(ones(()).expand(N::of(1 << 25)).sum(N).item(), 33_554_432.0);
        assert_eq!(ones(N::of(1 << 25)).sum(N).item(), 33_554_432.0);
    }
    let halves = DEVICE.ones(N::of(1 << 16)).cast::<f16>();
    assert_eq!(halves.mean(N).item(), f16::ONE);
    assert_eq!(halves.sum(N).item(), f16::INFINITY);
    assert_eq!(halves.slice(N, ..2050).sum(N).item(), f16::from_f32(2050.0));
    assert_eq!(
        halves.cast::<bf16>().slice(N, ..1024).cumsum(N).select(N, 1023).item(),
        bf16::from_f32(1024.0)
    );
}

#[test]
fn half_precision_statistics_do_not_overflow_on_the_way() {
    let x = vector(&[3000.0, -4000.0]).cast::<f16>();
    assert_eq!([x.norm(N), x.std(N, 0), x.logsumexp(N)].map(|x| x.item().to_f32()), [5000.0, 3500.0, 3000.0]);
    assert_eq!(x.standardize(N, 1e-5).cast::<f32>().to_vec(), [1.0, -1.0]);
}

#[test]
fn a_variance_survives_a_large_mean() {
    assert_eq!(vector(&[10_000_001.0f32, 10_000_003.0]).var(N, 0).item(), 1.0);
}

#[test]
fn nan_propagates() {
    let x = vector(&[1.0, f32::NAN, 5.0, f32::NAN]);
    assert!(x.max(N).item().is_nan() && x.min(N).item().is_nan());
    assert_eq!([x.argmax(N).item(), x.argmin(N).item()], [1, 1]);
    assert_eq!(x.argsort(N).to_vec(), [0, 2, 1, 3]);
    assert!(x.softmax(N).iter().all(f32::is_nan));
}

#[test]
fn several_axes_count_as_one_in_the_order_given() {
    let elements = [3, 9, 1, 4, 9, 0, 7, 2, 8, 2, 5, 6];
    let x: Tensor![N, M, T; i32] =
        Tensor::from_slice((N::of(2), M::of(2), T::of(3)), &elements).unwrap().to(&*DEVICE);
    // In NumPy, `x.transpose(1, 0, 2).reshape(2, 6).argmax(1)` and so on.
    assert_eq!(tensor!(x.argmax([N, T])).to_vec(), [1, 1]);
    assert_eq!(tensor!(x.argmax([T, N])).to_vec(), [2, 2]);
    assert_eq!(tensor!(x.argmin([M, T])).to_vec(), [5, 1]);
    assert_eq!(tensor!(x.argmin([T, M])).to_vec(), [5, 1]);
    assert_eq!(tensor!(x.argmin([T, M, N])).item(), 10);
    assert_eq!(tensor!(x.slice(N, ..0).argmax([M, T])).to_vec().len(), 0);
    assert_panics("axis `T` is empty", || tensor!(x.slice(T, ..0).argmax([M, T])));
}

#[test]
fn the_slope_of_huber_is_bounded_at_any_distance() {
    let x = vector(&[f32::INFINITY, -3e38, 0.25]).requires_grad();
    let loss = tensor!(x.huber_each(x.zeros_like(), 0.5).sum(N));
    assert_eq!(loss.backward().of(&x).to_vec(), [0.5, -0.5, 0.25]);
}

#[test]
fn large_logits_do_not_overflow() {
    let x = vector(&[1000.0f32, 1000.0]);
    assert!((x.logsumexp(N).item() - 1000.6931).abs() < 1e-3);
    assert_eq!(x.softmax(N).to_vec(), [0.5, 0.5]);
}

#[test]
fn a_fully_masked_row_gives_zero_and_no_gradient() {
    let scores = vector(&[1.0f32, 2.0]).requires_grad();
    let weights = tensor!((scores > 5.0).if_else(scores, f32::NEG_INFINITY).softmax(N));
    assert_eq!(weights.to_vec(), [0.0, 0.0]);
    assert_eq!(weights.square().sum(N).backward().of(&scores).to_vec(), [0.0, 0.0]);
    assert_eq!(vector(&[f32::NEG_INFINITY]).log_softmax(N).to_vec(), [f32::NEG_INFINITY]);

    // Under the causal rule, queries from before the first key see nothing; with no keys, none does.
    let q = DEVICE.ones((T::of(3), Dh)).requires_grad();
    for (keys, expected) in [(1, [0.0, 0.0, 1.0]), (0, [0.0; 3])] {
        let k = DEVICE.ones((S::of(keys), Dh));
        let y = q.causal_attention(&k, &k, Dh, T, S);
        assert_eq!(y.to_vec(), expected);
        assert_eq!(y.sum((T, Dh)).backward().of(&q).to_vec(), [0.0; 3]);
    }
}

#[test]
fn decoding_with_a_cache_equals_attending_at_once() {
    axes! { Group = 2, Head = 3, D = 4 }
    let rng = &mut seeded(0);
    let q = DEVICE.randn((Group, T::of(5), Head, D), rng);
    let (k, v) = (DEVICE.randn((S::of(5), Group, D), rng), DEVICE.randn((Group, S::of(5), D), rng));
    let visible = DEVICE.causal_mask((T::of(5), S::of(5)));
    let whole = tensor!(visible.if_else(q.dot(k, D) / 2.0, f32::NEG_INFINITY).softmax(S).dot(v, S));
    for new in [0..2, 2..3, 3..5] {
        let (k, v) = (k.slice(S, ..new.end), v.slice(S, ..new.end));
        assert_close!(q.slice(T, new.clone()).causal_attention(&k, &v, D, T, S), whole.slice(T, new));
    }
}

#[test]
fn integers_wrap() {
    let (top, bottom) = (vector(&[i32::MAX]), vector(&[i32::MIN]));
    for wrapped in [tensor!(top + 1), tensor!(-bottom), bottom.abs(), tensor!(bottom / -1)] {
        assert_eq!(wrapped.to_vec(), [i32::MIN]);
    }
    assert_eq!(vector(&[i64::MAX, 1]).sum(N).item(), i64::MIN);
    assert_eq!(tensor!(vector(&[(1i64 << 53) + 1]) + 2).to_vec(), [(1 << 53) + 3]);
}

#[test]
fn integer_division_truncates_and_refuses_zero() {
    let mut x = vector(&[7, -7]);
    assert_eq!(
        [tensor!(x / 2), tensor!(x % 2), x.remainder(2)].map(|x| x.to_vec()),
        [[3, -3], [1, -1], [1, 1]]
    );
    let divisor = vector(&[2, 0]);
    assert_panics("division by zero", || tensor!(x / divisor));
    assert_panics("division by zero", || tensor!(x % 0));
    assert_panics("division by zero", || tensor!(x /= divisor));
    assert_eq!(x.to_vec(), [7, -7], "a refused write must change nothing");
}

#[test]
fn casts_saturate_from_floats_and_wrap_between_integers() {
    let x = vector(&[-1.9, 1.9, 300.0, -1e20, f32::INFINITY, f32::NAN]);
    assert_eq!(x.cast::<u8>().to_vec(), [0, 1, 255, 0, 255, 0]);
    assert_eq!(x.cast::<i32>().to_vec(), [-1, 1, 300, i32::MIN, i32::MAX, 0]);
    assert_eq!(vector(&[300, -1]).cast::<u8>().to_vec(), [44, 255]);
    assert_eq!(vector(&[1i64 << 31]).cast::<i32>().to_vec(), [i32::MIN]);
    assert_eq!(vector(&[0.0, -0.0, 0.1, f32::NAN]).cast::<bool>().to_vec(), [false, false, true, true]);
    assert_eq!(vector(&[65_520.0, 2049.0]).cast::<f16>().cast::<f32>().to_vec(), [f32::INFINITY, 2048.0]);
}

#[test]
fn a_line_ends_exactly() {
    let line = DEVICE.linspace(N::of(7), 0.1, 0.7).to_vec();
    assert_eq!([line[0], line[6]], [0.1, 0.7]);
    assert_eq!(DEVICE.linspace(N::of(1), 3.0, 9.0).to_vec(), [3.0]);
}

#[test]
fn a_matrix_that_cannot_be_factorised_is_an_error() {
    let ones = DEVICE.ones((N::of(2), M::of(2)));
    let singular = ones.solve(&vector(&[1.0, 2.0]), N, M).unwrap_err();
    assert_eq!(singular.kind(), shapewise::ErrorKind::Value);
    assert!(
        singular.to_string().contains("singular") && singular.to_string().contains("[N=2, M=2]"),
        "{singular}"
    );
    assert!(ones.cholesky(N, M).unwrap_err().to_string().contains("positive definite"));
}

#[test]
fn operations_take_the_highest_rank() {
    axes! { A = 2, B = 1, C = 1, D = 2, E = 1, In = 2, H = 3, W = 3, K = 3 }
    let x = DEVICE.ones((A, H, B, In, C, W, D, E)).requires_grad();
    let w = DEVICE.ones((In, Twin::<In>, K, Twin::<K>));
    let y = x.conv(&w, (In, H, W), Conv::new().padding::<1>());
    let y = y.max_pool((H, W), Pool::size::<3>().stride::<1>().padding::<1>());
    assert!(y.iter().all(|y| y == 18.0));
    let y = y.attention(&y, &y, In, W).softmax((H, W)).standardize((A, D), 1e-5).sort(H).flip(W);
    assert_eq!(y.sum_all().backward().of(&x).sizes(), x.sizes());
}

#[test]
fn nan_to_num_gives_the_extremes_of_each_type() {
    fn replaced<E: Float>() -> Vec<f64> {
        let x = tensor!([N] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1.5]).to(&*DEVICE).cast::<E>();
        x.nan_to_num().iter().map(Into::into).collect()
    }
    let expected = |greatest: f64| [0.0, greatest, -greatest, 1.5];
    assert_eq!(replaced::<f64>(), expected(f64::MAX));
    assert_eq!(replaced::<f32>(), expected(f32::MAX.into()));
    assert_eq!(replaced::<f16>(), expected(65504.0));
    assert_eq!(replaced::<bf16>(), expected(255.0 * 2f64.powi(120)));
    // The product overflows only when it is rounded to `f16`.
    let large = tensor!([; f16] = 1000.0).to(&*DEVICE);
    assert_eq!(tensor!((large * large).nan_to_num()).item(), f16::MAX);
}

#[test]
fn lerp_meets_both_ends_exactly() {
    let (start, end) = (tensor!([N] = [1e8, 0.1]).to(&*DEVICE), tensor!([N] = [0.3, -7e9]).to(&*DEVICE));
    for (weight, expected) in [(0.0, &start), (1.0, &end)] {
        assert_eq!(start.lerp(&end, weight).to_vec(), expected.to_vec());
        assert_eq!(start.lerp(&end, start.full_like(weight)).to_vec(), expected.to_vec());
    }
}

/// The slopes are PyTorch's.
#[test]
fn hard_swish_and_the_leaky_activations_at_their_kinks() {
    let x = tensor!([N] = [-3.0, 0.0, 3.0]).to(&*DEVICE).requires_grad();
    assert_eq!(x.hard_swish().sum(N).grad(&x).to_vec(), [0.0, 0.5, 1.0]);
    assert_eq!(x.leaky_relu(0.25).sum(N).grad(&x).to_vec(), [0.25, 0.25, 1.0]);
    assert_eq!(x.elu(2.0).sum(N).grad(&x).to_vec()[1..], [2.0, 1.0]);
    assert_eq!(x.full_like(f32::NEG_INFINITY).leaky_relu(0.0).to_vec(), [0.0; 3]);
}

#[test]
fn lerp_meets_its_ends_however_far_apart_they_are() {
    let (starts, ends) =
        ([f32::INFINITY, 1.0, 3e38, f32::INFINITY], [1.0, f32::INFINITY, -3e38, f32::INFINITY]);
    let [start, end] = [starts, ends].map(|it| vector(&it));
    for (weight, expected) in [(0.0, starts), (1.0, ends)] {
        assert_eq!(start.lerp(&end, weight).to_vec(), expected);
        assert_eq!(start.lerp(&end, &vector(&[weight; 4])).to_vec(), expected);
    }
}

//! One record for each operation: its name, its element types, its inputs and a call. `name/variant` is a second call.

use crate::DEVICE;
use crate::call::{Call, Outcome, Tested};
use crate::custom::{Crossed, Cube, Echo, Mirror, SumOfSquares, TimesCube};
use crate::record::Record;
use shapewise::prelude::*;
use shapewise::{DType, Integer};

axes! { A, B, C, D, H, W, K, L, O, N }
axes! { Unit = 1, Two = 2, Three = 3, Five = Two + Three, Pairs = Two * N, Merged = D * A, Flat = A * B, Both = B + C }

/// `x` after a write to it.
fn written<S: Shape, E: Element>(x: &Tensor<S, E>, write: impl FnOnce(&mut Tensor<S, E>)) -> Tensor<S, E> {
    let mut x = x.clone();
    write(&mut x);
    x
}

fn sine_times<E: Float>(x: &Tensor![A, B; E], y: &Tensor![B; E]) -> Tensor![A, B; E] {
    let (a, b) = (x.detach(), y.detach());
    let result = tensor!(a.sin() * b);
    result.with_gradient((x, y), move |grad| (tensor!(grad * a.cos() * b), tensor!((grad * a.sin()).sum(A))))
}

records! {
    RECORDS:
    "zeros" f32 (x: [A, B]) => DEVICE.zeros((x.axis(A), x.axis(B)));
    "ones" f32 (x: [A, B]) => DEVICE.ones((x.axis(A), x.axis(B)));
    "full" f32 (x: [A, B]) => DEVICE.full((x.axis(A), x.axis(B)), 2.5);
    "arange" f32 (x: [A, B]) => DEVICE.arange((x.axis(A), x.axis(B)));
    "eye" f32 (x: [A, B]) => DEVICE.eye((x.axis(A), x.axis(B)));
    "linspace" f32 (x: [A, B]) => DEVICE.linspace(N::of(3 * x.len(A)), -1.0, 2.0);
    "causal_mask" bool (x: [A, B]) => DEVICE.causal_mask((x.axis(A), x.axis(B)));
    "index" any (x: [A, B]) => x.index(B);
    "zeros_like" any (x: [A, B]) => x.zeros_like();
    "ones_like" any (x: [A, B]) => x.ones_like();
    "full_like" any (x: [A, B]) => x.full_like(E::of(3.0));
    "new_zeros" any (x: [A, B]) => x.new_zeros(x.axis(A));
    "new_ones" any (x: [A, B]) => x.new_ones(x.axis(A));
    "new_eye" any (x: [A, B]) => x.new_eye((x.axis(A), x.axis(B)));
    "new_full" any (x: [A, B]) => x.new_full(x.axis(A), E::of(3.0));

    "neg" number (x: [A, B]) => tensor!(-x);
    "not" bool (x: [A, B]) => tensor!(!x);
    "abs" number (x: [A, B]) => x.abs();
    "sign" number (x: [A, B]) => x.sign();
    "square" number (x: [A, B]) => x.square();
    "relu" number (x: [A, B]) => x.relu();
    "floor" number (x: [A, B]) => x.floor();
    "ceil" number (x: [A, B]) => x.ceil();
    "round" number (x: [A, B]) => x.round();
    "recip" float (x: [A, B]) => x.recip();
    "sqrt" float (x: [A, B]) => x.sqrt();
    "rsqrt" float (x: [A, B]) => x.rsqrt();
    "exp" float (x: [A, B]) => x.exp();
    "exp_m1" float (x: [A, B]) => x.exp_m1();
    "ln" float (x: [A, B]) => x.ln();
    "ln_1p" float (x: [A, B]) => x.ln_1p();
    "log2" float (x: [A, B]) => x.log2();
    "sin" float (x: [A, B]) => x.sin();
    "cos" float (x: [A, B]) => x.cos();
    "tan" float (x: [A, B]) => x.tan();
    "asin" float (x: [A, B]) => x.asin();
    "acos" float (x: [A, B]) => x.acos();
    "atan" float (x: [A, B]) => x.atan();
    "sinh" float (x: [A, B]) => x.sinh();
    "cosh" float (x: [A, B]) => x.cosh();
    "tanh" float (x: [A, B]) => x.tanh();
    "erf" float (x: [A, B]) => x.erf();
    "sigmoid" float (x: [A, B]) => x.sigmoid();
    "gelu" float (x: [A, B]) => x.gelu();
    "gelu_tanh" float (x: [A, B]) => x.gelu_tanh();
    "silu" float (x: [A, B]) => x.silu();
    "softplus" float (x: [A, B]) => x.softplus();
    "is_nan" any (x: [A, B]) => x.is_nan();
    "is_finite" any (x: [A, B]) => x.is_finite();
    "clamp" number (x: [A, B]) => x.clamp(E::of(-1.0), E::of(2.0));
    "clamp/tensors" any (x: [A, B, D], low: [B], high: [D]) => tensor!(x.clamp(low, high));
    "cast/f64" any (x: [A, B]) => x.cast::<f64>();
    "cast/i32" float (x: [A, B]) => x.cast::<i32>();
    "cast/bool" any (x: [A, B]) => x.cast::<bool>();
    "add" number (x: [A, B, D], y: [D, A]) => tensor!(x + y);
    "sub" number (x: [A, B, D], y: [D, A]) => tensor!(x - y);
    "mul" number (x: [A, B, D], y: [D, A]) => tensor!(x * y);
    "div" number (x: [A, B, D], y: [D, A]) => tensor!(x / y);
    "rem" number (x: [A, B], y: [B]) => tensor!(x % y);
    "remainder" number (x: [A, B], y: [B]) => tensor!(x.remainder(y));
    "atan2" float (x: [A, B, D], y: [D, A]) => tensor!(x.atan2(y));
    "minimum" any (x: [A, B, D], y: [D, A]) => tensor!(x.minimum(y));
    "maximum" any (x: [A, B, D], y: [D, A]) => tensor!(x.maximum(y));
    "lt" any (x: [A, B, D], y: [D, A]) => tensor!(x < y);
    "le" any (x: [A, B, D], y: [D, A]) => tensor!(x <= y);
    "gt" any (x: [A, B, D], y: [D, A]) => tensor!(x > y);
    "ge" any (x: [A, B, D], y: [D, A]) => tensor!(x >= y);
    "eq" any (x: [A, B, D], y: [D, A]) => tensor!(x == y);
    "ne" any (x: [A, B, D], y: [D, A]) => tensor!(x != y);
    "and" bool (x: [A, B, D], y: [D, A]) => tensor!(x & y);
    "or" bool (x: [A, B, D], y: [D, A]) => tensor!(x | y);
    "xor" bool (x: [A, B, D], y: [D, A]) => tensor!(x ^ y);
    "pow" float (x: [A, B], y: [B]) => tensor!(x.pow(y));
    "pow/number" number (x: [A, B]) => x.pow(E::of(3.0));
    "if_else" any (mask: [A, B; bool], x: [A, B], y: [B]) => tensor!(mask.if_else(x, y));
    "mul/chain" float (x: [A, B], gain: [B], shift: [A]) => tensor!(((x * gain + shift).gelu() * x).mean(B));

    "sum" number (x: [A, B, C]) => x.sum(B);
    "sum/two" number (x: [A, B, C]) => x.sum((C, A));
    "sum_all" number (x: [A, B]) => x.sum_all();
    "mean" float (x: [A, B, C]) => x.mean((A, C));
    "mean_all" float (x: [A, B]) => x.mean_all();
    "prod" number (x: [A, B]) => x.prod(B);
    "max" any (x: [A, B, C]) => x.max(C);
    "min" any (x: [A, B, D]) => x.min((B, D));
    "any" bool (x: [A, B]) => x.any(A);
    "all" bool (x: [A, B]) => x.all(A);
    "argmax" any (x: [A, B, C]) => x.argmax(C);
    "argmin" any (x: [A, B, C]) => x.argmin(B);
    "var" float (x: [A, B, D]) => x.var((B, D), 1);
    "std" float (x: [A, B]) => x.std(B, 0);
    "norm" float (x: [A, B, D]) => x.norm((A, D));
    "logsumexp" float (x: [A, B, D]) => x.logsumexp((A, D));
    "softmax" float (x: [A, B, D]) => x.softmax(B);
    "softmax/two" float (x: [A, B, D]) => x.softmax((D, A));
    "log_softmax" float (x: [A, B]) => x.log_softmax(B);

    "cumsum" number (x: [A, B, D]) => x.cumsum(B);
    "cumprod" number (x: [A, B, D]) => x.cumprod(B);
    "sort" any (x: [A, C]) => x.sort(C);
    "sort_descending" any (x: [A, C]) => x.sort_descending(C);
    "argsort" any (x: [A, C]) => x.argsort(C);
    "argsort_descending" any (x: [A, C]) => x.argsort_descending(C);
    "top_k" any (x: [A, C, D]) => x.top_k(C, Two).0;
    "top_k/positions" any (x: [A, C]) => x.top_k(C, C::of(2)).1;
    "top_k/many" any (x: [A, C]) => x.top_k(C, N::of(x.len(C).min(50))).0;
    "flip" any (x: [A, B, D]) => x.flip(B);
    "roll" any (x: [A, C]) => x.roll(C, -5);

    "dot" number (x: [A, B, C], y: [C, D]) => tensor!(x.dot(y, C));
    "dot/batch" number (x: [A, B, C], y: [A, C, D]) => tensor!(x.dot(y, C));
    "dot/two" number (x: [A, B, C], y: [C, D, B]) => tensor!(x.dot(y, [B, C]));
    "dot/vectors" number (x: [C], y: [C]) => tensor!(x.dot(y, C));
    "take" any (x: [A, B], ids: [D, C; i64]) => tensor!(x.take(B, ids));
    "take/matched" any (x: [A, B], ids: [A, C; i32]) => tensor!(x.take(B, ids));
    "scatter_add" number (x: [A, B], ids: [C; i64], values: [A, C]) => tensor!(x.scatter_add(B, ids, values));
    "nonzero" bool (x: [A]) => x.nonzero(A, N);
    "one_hot" integer (ids: [A, B]) => ids.one_hot(C::of(4));

    "reorder" any (x: [A, B, D]) => x.reorder((B, D, A));
    "select" any (x: [A, B]) => x.select(B, 1);
    "slice" any (x: [A, C]) => x.slice(C, 1..3);
    "slice_as" any (x: [A, C]) => x.slice_as(C, 1.., Three);
    "step_by" any (x: [A, H]) => x.step_by(H, 2);
    "step_by_as" any (x: [A, H]) => x.step_by_as(H, 3, N);
    "expand" any (x: [A, B]) => x.expand(Two);
    "rename" any (x: [A, B]) => x.rename(A, N);
    "twin" any (x: [A, B]) => x.twin(A);
    "swap" any (x: [A, B, D]) => x.swap(A, D);
    "unsqueeze" any (x: [A, B]) => x.unsqueeze(Unit);
    "squeeze" any (x: [A, B]) => x.slice_as(B, ..1, Unit).squeeze(Unit);
    "split" any (x: [A, Pairs]) => x.split(Pairs, (Two, N));
    "merge" any (x: [A, B, D]) => x.merge((D, A), Merged);
    "try_merge" any (x: [A, B]) => x.contiguous().try_merge((A, B), Flat).unwrap();
    "part" any (x: [A, Five]) => x.part(Five, Three);
    "unstack" any (x: [A, B]) => x.unstack(B).swap_remove(2);
    "windows" any (x: [A, H]) => x.windows(H, 1, N, Three);
    "diagonal" any (x: [B, A, K]) => x.diagonal(B, K);
    "contiguous" any (x: [A, B]) => x.contiguous();
    "to" any (x: [A, B]) => x.to(&Cpu).to(&*DEVICE);
    "pin_memory" any (x: [A, B]) => x.pin_memory(&*DEVICE).to(&*DEVICE);
    "detach" any (x: [A, B]) => x.detach();
    "lift" any (x: [A, B, D]) => x.lift(B, |rows| rows.flip(B)).reorder((A, B, D));
    "with_gradient" float (x: [A, B], y: [B]) => sine_times(&x, &y);
    "map_elements" float (x: [A, B]) => x.map_elements(Cube);
    "zip_elements" float (x: [A, B], y: [B]) => tensor!(x.zip_elements(y, TimesCube));
    "map_axis" float (x: [A, B, D]) => x.map_axis(B, Echo(0.5));
    "map_axis_as" float (x: [A, B]) => x.map_axis_as(A, Mirror, N::of(2 * x.len(A)));
    "reduce_axis" float (x: [A, B, D]) => x.reduce_axis(B, SumOfSquares);
    "zip_axis" float (x: [A, B], y: [B]) => x.zip_axis(&y, B, Crossed);

    "concat" any (x: [A, B], y: [B, A]) => x.concat(&y, B);
    "concat/many" any (x: [A, B], y: [A, B]) => concat([&x, &y, &x], B);
    "join" any (x: [A, B], y: [A, C]) => x.join(&y, (B, C), Both);
    "stack" any (x: [A, B], y: [A, B]) => stack([&x, &y, &x], Three);
    "pad" any (x: [A, B]) => x.pad(B, 1, 2, E::of(1.0));
    "pad_as" any (x: [A, B]) => x.pad_as(A, 2, 0, E::of(1.0), N);
    "assign" any (x: [A, B], y: [A]) => written(&x, |x| x.view_mut().select(B, 1).assign(&y));
    "fill" any (x: [A, B]) => written(&x, |x| x.view_mut().select(B, 1).fill(E::of(1.0)));
    "mul/in_place" number (x: [A, B], y: [B]) => written(&x, |x| tensor!(*x *= y));

    "standardize" float (x: [A, C]) => x.standardize(C, 1e-5);
    "layer_norm" float (x: [A, C, D], gain: [C], bias: [C]) => tensor!(x.layer_norm(C, gain, bias, 1e-5));
    "layer_norm/two" float (x: [A, B, D], gain: [D, B], bias: [D, B]) => tensor!(x.layer_norm([B, D], gain, bias, 1e-5));
    "rms_norm" float (x: [A, C], gain: [C]) => tensor!(x.rms_norm(C, gain, 1e-5));
    "attention" float (q: [A, B, D], k: [A, C, D], v: [A, C, L]) => tensor!(q.attention(k, v, D, C));
    "attention/one" float (q: [D, A], k: [C, A, D], v: [C, D, A]) => tensor!(q.attention(k, v, D, C));
    "causal_attention" float (q: [A, B, D], k: [A, B, D], v: [A, B, L]) => tensor!(q.causal_attention(k, v, D, B, B));
    "masked_attention" float (q: [A, B, D], k: [C, D], v: [C, L], mask: [B, C; bool]) =>
        tensor!(q.masked_attention(k, v, D, C, mask));

    "conv" float (x: [A, D, H, W], w: [O, D, K, L]) => tensor!(x.conv(w, [D, H, W], Conv::new().padding::<1>()));
    "conv/1d" float (x: [A, Five, D], w: [D, Twin<D>, Three]) =>
        x.conv(&w, (D, Five), Conv::new().padding::<2>().dilation::<2>());
    "conv/depthwise" float (x: [A, D, H, W], w: [O, Unit, K, L]) =>
        x.conv(&w, (D, H, W), RunTimeConv::new().padding(w.len(K) / 2).groups(x.len(D)));
    "conv_as" float (x: [C, H, W], w: [O, D, K, L]) => {
        let settings = RunTimeConv::new().stride([2, 1]).padding([1, 0]).dilation([1, 2]).groups(2);
        x.conv_as(&w, (C, H, W), settings, (Three, N))
    };
    "conv_as/1d" float (x: [D, Five], w: [O, D, Two]) => x.conv_as(&w, (D, Five), Conv::new().stride::<2>(), Two);
    "max_pool" any (x: [A, H, W]) => x.max_pool((H, W), Pool::size::<3>().stride::<2>().padding::<1>());
    "max_pool/1d" any (x: [A, H]) => x.max_pool(H, RunTimePool::size(3).stride(2).padding(1));
    "max_pool_as" any (x: [A, Three, W]) => x.max_pool_as((Three, W), Pool::size::<2>().stride::<1>(), (Two, N));
    "avg_pool" float (x: [A, H, W]) => x.avg_pool((H, W), Pool::size::<3>().stride::<2>().padding::<1>());
    "avg_pool/1d" float (x: [A, H]) => x.avg_pool(H, Pool::size::<2>());
    "avg_pool_as" float (x: [A, H, W]) => x.avg_pool_as((H, W), RunTimePool::size([1, 2]), (Three, Two));

    "mse" float (x: [A, B], y: [B, A]) => tensor!(x.mse(y));
    "l1" float (x: [A, B], y: [B, A]) => tensor!(x.l1(y));
    "huber" float (x: [A, B], y: [B, A]) => tensor!(x.huber(y, 1.4));
    "huber_each" float (x: [A, B], y: [B, A]) => tensor!(x.huber_each(y, 1.4));
    "bce_with_logits" float (x: [A, B], y: [B, A]) => tensor!(x.bce_with_logits(y));
    "bce_with_logits_each" float (x: [A, B], y: [B, A]) => tensor!(x.bce_with_logits_each(y));
    "cross_entropy" float (x: [A, C, B], labels: [B, A; i64]) => tensor!(x.cross_entropy(labels, C));
    "cross_entropy_each" float (x: [A, B, C], labels: [B, A; i32]) => tensor!(x.cross_entropy_each(labels, C));

    "trace" number (x: [A, B, K]) => x.trace(K, B);
    "solve" float (m: [A, B, K], b: [A, B, D]) => m.solve(&b, B, K).unwrap();
    "solve/vector" float (m: [A, B, K], b: [B, A]) => m.solve(&b, B, K).unwrap();
    "cholesky" float (m: [A, B, K]) => tensor!((m + m.swap(B, K)) / 2.0).cholesky(B, K).unwrap();
}

// No fixture can hold random numbers, so `sampling.rs` tests these by their laws.
records! {
    SAMPLERS:
    "rand" f32 (x: [A, B]) => DEVICE.rand((x.axis(A), x.axis(B)), &mut seeded(0));
    "randn" f32 (x: [A, B]) => DEVICE.randn((x.axis(A), x.axis(B)), &mut seeded(0));
    "randint" i64 (x: [A, B]) => DEVICE.randint((x.axis(A), x.axis(B)), 0..1000, &mut seeded(0));
    "randperm" i64 (x: [A]) => DEVICE.randperm(x.axis(A), &mut seeded(0));
    "new_rand" float (x: [A, B]) => x.new_rand((x.axis(A), x.axis(B)), &mut seeded(0));
    "new_randn" float (x: [A, B]) => x.new_randn((x.axis(A), x.axis(B)), &mut seeded(0));
    "rand_like" float (x: [A, B]) => x.rand_like(&mut seeded(0));
    "randn_like" float (x: [A, B]) => x.randn_like(&mut seeded(0));
    "categorical" float (x: [A, B]) => x.categorical(B, &mut seeded(0));
}

//! Mistakes from real programs, with the steps that follow them. Each gives one error, which says what to write.

use crate::{MOST_LINES, compiler};

const PRELUDE: &str = "#![allow(unused)]
use shapewise::Border;
use shapewise::prelude::*;
axes! { N, K, F, Three = 3, Four = 4, Two = 2, Six = Two * Three }";

const PARAMETERS: &str = "x: &Tensor![N, F], centres: &Tensor![K, F], y: &Tensor![N], column: &Tensor![N, 1], \
    wide: &Tensor![N; f64], counts: &Tensor![N, F; i64], \
    deep: &Tensor![N, K, F, Four, Twin<N>, Twin<K>, Twin<F>, Six], rng: &mut Rng";

/// The body of a function, and some words of its error.
const MISTAKES: &[(&str, &str)] = &[
    ("let nearest: [N] = (x - centres).square().sum(F).argmin(K);", "`expand`"),
    ("let angles: [N, K] = y * centres.sum(F);", "`expand`"),
    ("let near = (y > 0.0).if_else(x, centres).sum(K);", "`expand`"),
    ("let loss = (column - y).square().mean(N).item();", "`.squeeze(1)`"),
    ("let signed: [N; f64] = (wide > 0.0).if_else(1.0, -1.0) * wide;", "`.cast::<"),
    ("let lower: [N] = y.min(y * 2.0).relu();", "`a.minimum(b)`"),
    ("let upper: [N] = (y * 2.0).max(y).relu();", "`a.maximum(b)`"),
    ("let best = y.argmax(K).item();", "cannot find `K`"),
    ("let first = y.select(K, 0).item();", "no axis `K`"),
    ("let tail = y.slice(K, 1..).sum(N);", "no axis `K`"),
    ("let count = y.len(K);", "no axis `K`"),
    ("let layer = nn::LayerNorm::new(Three).forward(y);", "reads the axis `Three`"),
    ("assert_close!(x, centres);", "expected axes `(N, F)`"),
    ("assert_close!(y, wide);", "element types differ"),
    ("let moment = ones([Two, Four]).cross(ones(Four), Four).sum(Two);", "needs an axis of size 3"),
    ("let values = ones([Four, Three]).svd(Four, Three, Two).1.sum(Two);", "`Two` has size 2"),
    ("let volume = ones([Four, Three]).det(Four, Three).item();", "`Fixed<4>`"),
    ("let identity = eye(Three) * 2.0;", "`(N, Twin::<N>)`"),
    ("let found = (x > 0.0).nonzero(N, K).sum(K);", "along `N` alone"),
    ("let found = (y > 0.0).nonzero(N, Three).sum(Three);", "run-time axis"),
    ("let all = concat([ones(Three)], Three).sum(Three);", "another name"),
    ("let other = ones(Three).rename(Three, Four).sum(Four);", "`Fixed<4>`"),
    ("let layer = nn::Linear::new(F, Three, rng);", "F::of(32)"),
    ("let a = x + centres; let b = a - a.mean(F); let settled: &Tensor![N, F] = &a;", "`expand`"),
    ("let mut a = x.expand(Two).sum(K); a += y; let settled: &Tensor![N, F] = &a;", "cannot find `K`"),
    (
        "let a = x.expand(Two).sum(K); let b = a.dot(centres, F); let settled: &Tensor![N, F] = &a;",
        "cannot find `K`",
    ),
    ("let rows = x.take(x.argmax(F), F).relu();", "wrong order"),
    ("let scores = x.dot(F, centres).relu();", "wrong order"),
    ("let first = x.select(0, N).relu();", "wrong order"),
    ("let flat = ones((Two, Three)).merge(Six, [Two, Three]).relu();", "wrong order"),
    ("let first = x.slice(N, 0).relu();", "use `select`"),
    ("let a = x + centres; let b = a.rename(N, K); let settled: &Tensor![N, F] = &a;", "`expand`"),
    ("let bounded = y.clamp(0, 1).sum(N);", "write floats as `2.0`"),
    ("let flags = (y > 0.0).if_else(1, 0) * y;", "`i64` and `f32`"),
    ("let flags = (y > 0.0).if_else(1, 0.5).sum(N);", "write floats as `2.0`"),
    ("let flags = (y > 0.0).if_else(1usize, 0).sum(N);", "`as i64`"),
    ("let kept = y.if_else(y > 0.0, 0.0).sum(N);", "a mask must have `bool`"),
    ("let kept = (y > 0.0).if_else(x).sum(N);", "takes two values"),
    ("let kept = (y > 0.0).if_else(y, wide) * wide;", "element types differ"),
    ("let upper = y.maximum(wide) * wide;", "element types differ"),
    ("let product = y.dot(wide, N) * wide;", "element types differ"),
    ("let mixed = y.to(&Cpu) * y + y;", "devices differ"),
    ("let halves = counts * 0.5 + x;", "cannot meet `i64`"),
    ("let more = counts + counts.exp().ln();", "not `i64`"),
    ("let rows = counts.take(K, centres);", "no axis `K`"),
    ("let loss = counts.sum(F).cross_entropy(x, F);", "no axis `F`"),
    (
        "let loss = x.cross_entropy_with(y, F, shapewise::CrossEntropy::new()) * 2.0;",
        "labels are `i32` or `i64`",
    ),
    (
        "let loss = x.cross_entropy_with(counts, F, shapewise::CrossEntropy::new());",
        "probabilities are `f32`",
    ),
    (
        "let loss = x.cross_entropy_with(centres, F, shapewise::CrossEntropy::new());",
        "the target has `(K, F)`",
    ),
    (
        "let loss = x.cross_entropy_with(x.sum(N), F, shapewise::CrossEntropy::new());",
        "labels have the axes `(N,)`",
    ),
    (
        "let loss = x.cross_entropy_with(x, F, shapewise::CrossEntropy::new().weights(y));",
        "cannot weigh the classes",
    ),
    (
        "let loss = x.cross_entropy_with(x, N, shapewise::CrossEntropy::new().weights(wide));",
        "those of the logits: `f32`",
    ),
    (
        "let loss = y.bce_with_logits_with(y, shapewise::BinaryCrossEntropy::new().pos_weight(x));",
        "cannot weigh logits with axes `(N,)`",
    ),
    ("let loss = x.kl_div(y, F);", "a loss never broadcasts"),
    #[cfg(not(feature = "fft"))]
    ("let power = y.rfft(N, K, Two).square().sum(Two);", "the feature `fft`"),
    #[cfg(feature = "fft")]
    ("let power = ones(Six).rfft(Six, Three, Two).square().sum(Two);", "`Three` has size 3"),
    #[cfg(feature = "fft")]
    ("let wave = ones((Three, Two)).irfft(Three, Two, Six).relu();", "`Six` has size 6"),
    #[cfg(feature = "fft")]
    ("let again = ones((Three, Two)).fft(Three, Two, Four).relu();", "`Four` has size 4"),
    #[cfg(feature = "fft")]
    ("let power = y.rfft(N, K, Three).square().sum(Three);", "a real and an imaginary part"),
    #[cfg(feature = "fft")]
    ("let spectra = counts.rfft(N, K, Two) * 0.5;", "not `i64`"),
    #[cfg(feature = "fft")]
    ("let spectra = y.stft(N, K, F, Two, shapewise::Stft::size(8).window(wide));", "cannot be the window"),
    #[cfg(feature = "fft")]
    ("let deeper = deep.rfft(Six, Four, Two).sum(Two);", "more than 8 axes"),
    ("let head: [Two] = ones(Six).slice(Six, 0..2);", "another name"),
    ("let even = ones(Six).step_by(Six, 2) + ones(Three);", "another name"),
    ("let padded: [Six] = ones(Four).pad(Four, 1, 1, 0.0);", "another name"),
    ("let both: [Six] = ones(Four).concat(ones(Two), Four);", "another name"),
    ("let again = x.expand(N).sum(N);", "a size is missing"),
    ("let again = x.unsqueeze(N).sum(N);", "cannot unsqueeze"),
    ("let again = counts.one_hot(F).sum(F);", "a size is missing"),
    (
        "fn rows(x: &Tensor![N, F]) -> Tensor![N] { x.sum(F) } let sums = x.lift(F, rows);",
        "Rest, F)` for its function",
    ),
    ("let sums = x.lift(F, |rows| rows.sum_all().item()).relu();", "found `f32`"),
    ("let ones = zeros([1, Two, 1]);", "appears twice"),
    ("let parts = ones(Six).split(Six, Two, Three).sum(Two);", "parts in one list"),
    ("let whole = ones((Two, Three)).merge([Two, Three]).relu();", "parts in one list"),
    ("let piece = x.slice(N, 0, 2).relu();", "an axis and a range"),
    ("let scores = x.matmul(centres.t()).relu();", "`dot`"),
    ("let scores = { x.clamp(0, 1) };", "cannot meet `{integer}`"),
    ("let kept = { y.gt(0.0).if_else(x, x) };", "cannot meet"),
    ("let scores: Tensor![N, K] = { x.dot(centres, K) };", "cannot contract"),
    ("let means: Tensor![N] = { counts.mean(F) };", "not `i64`"),
    ("let seen: Tensor![; i64] = { y.gt(0.0).sum(N) };", "`bool` elements have no arithmetic"),
    ("let mut total = 0.0f32; { total += &y.sum(N) };", "`.item()`"),
    ("let spread = counts.std(F, 1).sqrt().mean(N);", "not `i64`"),
    ("let total = counts.logsumexp(F) * 0.5;", "not `i64`"),
    ("let error = counts.mse(counts).sqrt();", "not `i64`"),
    ("let seen = (y > 0.0).cumsum(N) + 1;", "`bool` elements have no arithmetic"),
    ("let bits = counts.log2().sum(F) * 0.5;", "not `i64`"),
    ("let between = counts.lerp(counts, 0.5).sqrt();", "not `i64`"),
    ("let clean = counts.nan_to_num().sqrt();", "not `i64`"),
    ("let clean = y.nan_to_num_with(0, 1, -1).sum(N);", "write floats as `2.0`"),
    ("let low = (x & 15) | (counts << 4);", "masks, integers or bytes, not `f32`"),
    ("let kept = (!y).if_else(y, 0.0);", "masks, integers or bytes, not `f32`"),
    ("let mut z = x.clone(); z ^= x;", "masks, integers or bytes, not `f32`"),
    ("let doubled = (x << 1) + x;", "integers or bytes, not `f32`"),
    ("let mut z = x.clone(); z >>= 1;", "integers or bytes, not `f32`"),
    ("let kept = (x > 0.0) & counts;", "element types differ"),
    ("let high = counts >> x.len(F);", "`as i64`"),
    ("let seen = (y > 0.0).cumprod(N) + 1;", "`bool` elements have no arithmetic"),
    ("let slopes: [N] = y.square().grad(y) * 2.0;", "`.sum(B)`"),
    ("let maps = x.conv(deep, [N, F], Conv::new().stride(2).padding(1)).relu();", "`.stride::<2>()`"),
    ("let maps = x.max_pool(F, Pool::size::<3>().padding(1)).relu();", "`.padding::<1>()`"),
    ("let mapped = y.map_elements(Three).sum(N);", "`ElementWise"),
    ("let mapped = x.map_axis(F, Three).sum(N);", "`AlongAxis"),
    ("let mapped = y.zip_elements(y, |a: f64, b: f64| a * b).sum(N);", "`ElementWise<2>`"),
    ("let mapped = x.zip_axis(F, x, rng).sum(N);", "wrong order"),
    ("let slopes = jacobian_each(|x| x.sum(F), x, K).sum(N);", "no axis `K`"),
    ("let best = ones(Three).top_k(Three, Four).0.sum(Four);", "`Four` has size 4"),
    ("let padded = ones(Three).pad_as(Three, 1, 1, 0.0, Four).sum(Four);", "`Four` has size 4"),
    (
        "let padded = ones(Three).pad_with_as(Three, 1, 1, Border::Repeat, Four).sum(Four);",
        "`Four` has size 4",
    ),
    ("let tail = ones(Four).slice_as(Four, 2.., Three).sum(Three);", "`Three` has size 3"),
    ("let even = ones(Six).step_by_as(Six, 4, Three).sum(Three);", "`Three` has size 3"),
    ("let pooled = ones(Six).windows(Six, 2, Four, Two).max(Two);", "`Four` has size 4"),
    ("let both = stack([y, y], Three).sum(Three);", "there are 2 tensors"),
    ("let both = stack([y, y], N).sum(N);", "an axis twice"),
    ("let deeper = deep.split(Six, [Two, Three]).sum(Two);", "more than 8 axes"),
    ("let deeper = deep.windows(Six, 2, Three, Two).sum(Two);", "more than 8 axes"),
    ("let deeper = deep.take(Six, ones((Two, Three)).cast::<i64>()).sum(Two);", "more than 8 axes"),
];

#[test]
fn each_mistake_gives_one_error_with_its_fix() {
    let functions = MISTAKES
        .iter()
        .enumerate()
        .map(|(number, (body, _))| format!("fn f{number}({PARAMETERS}) {{ tensor! {{ {body} }} }}"));
    let source: Vec<_> = PRELUDE.lines().map(String::from).chain(functions).collect();

    let mut errors = compiler::errors_by_line(&source.join("\n"));

    let mut report = String::new();
    for ((body, words), line) in MISTAKES.iter().zip(PRELUDE.lines().count() + 1..) {
        let texts: Vec<_> = errors.remove(&line).into_iter().flatten().map(|error| error.text).collect();
        if !matches!(&texts[..], [text] if text.contains(words) && text.lines().count() <= MOST_LINES) {
            report.push_str(&format!(
                "`{body}` should give one short error with {words}:\n{}\n",
                texts.concat()
            ));
        }
    }
    report.extend(errors.into_values().flatten().map(|error| error.text));
    assert!(report.is_empty(), "{report}");
}

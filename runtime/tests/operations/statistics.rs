//! Statistics and normalisations are right wherever their results fit, along any axis and at any length.
//!
//! The inputs are small whole numbers, moved by an offset and scaled by a power of two, so that they are exact. The
//! expected values come from plain loops over the whole numbers.

use crate::DEVICE;
use crate::call::Tested;
use crate::check::tolerance;
use shapewise::DType;
use shapewise::prelude::*;

axes! { Row, N }

/// A row of `(offset + step) * scale`.
struct Sample {
    offset: f64,
    scale: f64,
    steps: Vec<f64>,
}

/// Rows that are constant, or vary by their last bits or by their whole size, all through the range of the type.
fn samples(dtype: DType, len: usize) -> Vec<Sample> {
    let (bits, least, greatest) = match dtype {
        DType::F16 => (11, -14, 16),
        DType::BF16 => (8, -126, 128),
        DType::F32 => (24, -126, 128),
        _ => (53, -1022, 1024),
    };
    let varied: Vec<f64> = (0..len).map(|at| ((at * at + 3 * at) % 7) as f64 - 3.0).collect();
    let offset = (2f64.powi(bits) * 0.773).round();
    let mut all = Vec::new();
    for power in [least, least / 2, 0, greatest / 2, greatest - 2] {
        all.push(Sample { offset: 0.0, scale: 2f64.powi(power), steps: varied.clone() });
        for steps in [varied.clone(), vec![0.0; len]] {
            all.push(Sample { offset, scale: 2f64.powi(power.min(greatest - bits)), steps });
        }
    }
    all
}

impl Sample {
    fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
        let len = values.len() as f64;
        values.sum::<f64>() / len
    }

    /// In units of `scale`: from the mean if `centre`, and from 0 if not.
    fn deviations(&self, centre: bool) -> Vec<f64> {
        let shift = if centre { -Self::mean(self.steps.iter().copied()) } else { self.offset };
        self.steps.iter().map(|step| step + shift).collect()
    }

    /// The root of the mean square and `eps`, in units of `scale`.
    fn root(&self, centre: bool, eps: f64) -> f64 {
        Self::mean(self.deviations(centre).iter().map(|d| d * d)).sqrt().hypot(eps.sqrt() / self.scale)
    }

    /// The normalised row, and its gradient under these weights.
    fn normalized(&self, centre: bool, eps: f64, weights: &[f64]) -> [Vec<f64>; 2] {
        let root = self.root(centre, eps);
        let unit: Vec<f64> =
            self.deviations(centre).iter().map(|d| if *d == 0.0 { 0.0 } else { d / root }).collect();
        let along = Self::mean(unit.iter().zip(weights).map(|(u, w)| u * w));
        let plain = if centre { Self::mean(weights.iter().copied()) } else { 0.0 };
        let length = (self.root(centre, 0.0) * self.scale).hypot(eps.sqrt());
        let gradient = unit.iter().zip(weights).map(|(u, w)| (w - u * along - plain) / length).collect();
        [unit, gradient]
    }
}

fn check<E: Tested + Float>(len: usize, is_column: bool) {
    let (samples, count) = (samples(E::DTYPE, len), len as f64);
    let lay = |rows: Vec<Vec<f64>>| -> Tensor![Row, N; E] {
        let elements = rows.concat().into_iter().map(E::of).collect();
        let x = Tensor::from_vec((Row::of(rows.len()), N::of(len)), elements).unwrap().to(&*DEVICE);
        if is_column { x.reorder((N, Row)).contiguous().reorder((Row, N)) } else { x }
    };
    let elements = |s: &Sample| s.steps.iter().map(|step| (s.offset + step) * s.scale).collect();
    let x = lay(samples.iter().map(elements).collect()).requires_grad();

    let expect = |what: &str, got: Vec<E>, want: &dyn Fn(&Sample) -> Vec<f64>| {
        for (got, sample) in got.chunks(got.len() / samples.len()).zip(&samples) {
            let want = want(sample);
            let size = want.iter().fold(0.0, |size, value| value.abs().max(size));
            // Below the normal numbers, only the spacing of the type is left.
            let spacing = if size == 0.0 { 0.0 } else { 4.0 * samples[0].scale * tolerance(E::DTYPE) };
            for (got, &want) in got.iter().map(|got| got.value()).zip(&want) {
                assert!(
                    got == E::of(want).value()
                        || (got - want).abs() <= 2.0 * tolerance(E::DTYPE) * size + spacing,
                    "{what} of {len} {} near {} * {:e}, column {is_column}: {got:e} is not {want:e}",
                    E::DTYPE,
                    sample.offset,
                    sample.scale,
                );
            }
        }
    };
    let slopes = |y: &Tensor![Row; E]| E::pull(y, y.ones_like()).of(&x).to_vec();
    let over = |s: &Sample, centre, divisor: f64| {
        s.deviations(centre).iter().map(|d| if *d == 0.0 { 0.0 } else { d / divisor }).collect()
    };

    expect("mean", x.mean(N).to_vec(), &|s| vec![Sample::mean(s.deviations(false).into_iter()) * s.scale]);
    let (var, std, norm) = (x.var(N, 0), x.std(N, 0), x.norm(N));
    expect("var", var.to_vec(), &|s| vec![(s.root(true, 0.0) * s.scale).powi(2)]);
    expect("std", std.to_vec(), &|s| vec![s.root(true, 0.0) * s.scale]);
    expect("norm", norm.to_vec(), &|s| vec![s.root(false, 0.0) * count.sqrt() * s.scale]);
    expect("var's gradient", slopes(&var), &|s| {
        s.deviations(true).iter().map(|d| d * 2.0 / count * s.scale).collect()
    });
    expect("std's gradient", slopes(&std), &|s| over(s, true, s.root(true, 0.0) * count));
    expect("norm's gradient", slopes(&norm), &|s| over(s, false, s.root(false, 0.0) * count.sqrt()));

    let weights: Vec<f64> = (0..len).map(|at| (at * 2 % 5) as f64 - 1.5).collect();
    let (gain, bias) = (x.new_ones(N::of(len)), x.new_zeros(N::of(len)));
    for (what, centre, y) in [
        ("standardize", true, x.standardize(N, 1e-5)),
        ("layer_norm", true, x.layer_norm(N, &gain, &bias, 1e-5)),
        ("rms_norm", false, x.rms_norm(N, &gain, 1e-5)),
    ] {
        expect(what, y.to_vec(), &|s| s.normalized(centre, 1e-5, &weights)[0].clone());
        let gradient = E::pull(&y, lay(vec![weights.clone(); samples.len()])).of(&x).to_vec();
        expect(&format!("{what}'s gradient"), gradient, &|s| s.normalized(centre, 1e-5, &weights)[1].clone());
    }
}

fn check_all<E: Tested + Float>() {
    // On a GPU, these are rows for part of a warp, for a block, and for several passes.
    for len in [5, 1000, 32_768 / size_of::<E>() + 3] {
        check::<E>(len, false);
        check::<E>(len, true);
    }
}

#[test]
fn in_f32() {
    check_all::<f32>();
}

#[test]
fn in_f64() {
    check_all::<f64>();
}

#[test]
fn in_half_precision() {
    check_all::<bf16>();
    check_all::<f16>();
}

#[test]
fn with_no_epsilon_tiny_rows_still_standardize() {
    let x = tensor!([N] = [1e-40, -1e-40, 1e-40, -1e-40]).to(&*DEVICE);
    assert_close!(x.standardize(N, 0.0).to(&Cpu), tensor!([N] = [1.0, -1.0, 1.0, -1.0]).to(&Cpu));
}

#[test]
fn a_product_and_its_gradient_survive_partial_products_that_are_out_of_range() {
    let (huge, tiny) = (2f32.powi(100), 2f32.powi(-100));
    let x = tensor!([N] = [huge, tiny, huge, tiny, 3.0]).to(&*DEVICE);
    assert_eq!([x.prod(N).item(), x.sort(N).prod(N).item()], [3.0; 2]);
    let x = tensor!([N] = [huge, huge, 2.0]).to(&*DEVICE).requires_grad();
    assert_eq!(x.prod(N).backward().of(&x).to_vec(), [2.0 * huge, 2.0 * huge, f32::INFINITY]);
}

#[test]
fn long_products_are_right() {
    let vector = |elements: Vec<f64>| Tensor::from_vec(N::of(elements.len()), elements).unwrap().to(&*DEVICE);
    let counting = vector((0..400).map(f64::from).collect()).cast::<f32>().requires_grad();
    let product = counting.prod(N);
    assert_eq!(product.item(), 0.0);
    assert_eq!(product.backward().of(&counting).to_vec(), [vec![f32::INFINITY], vec![0.0; 399]].concat());

    for factor in [1024.0, -2f64.powi(1023)] {
        let x = vector([factor, 1.0 / factor].repeat(200)).requires_grad();
        let product = x.sort(N).prod(N);
        assert_eq!(product.item(), 1.0);
        assert_eq!(product.backward().of(&x).to_vec(), [1.0 / factor, factor].repeat(200));
    }
}

#[test]
fn one_outlier_costs_the_other_elements_no_precision() {
    const LEN: usize = 20_000;
    let want = -1.0 / (LEN as f32 - 1.0).sqrt();
    for at in [0, LEN / 7, LEN / 2, LEN - 1] {
        let mut elements = vec![0.0f32; LEN];
        elements[at] = 0.7;
        let x = Tensor::from_vec(N::of(LEN), elements).unwrap().to(&*DEVICE).requires_grad();
        let slope = x.std(N, 0).backward().of(&x).select(N, 1).item() * LEN as f32;
        for got in [x.standardize(N, 0.0).select(N, 1).item(), slope] {
            assert!((got / want - 1.0).abs() < 1e-5, "with the outlier at {at}: {got} is not {want}");
        }
    }
}

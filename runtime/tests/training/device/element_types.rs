//! Layers and their state in other element types than `f32`.

use super::device;
use crate::support::scratch;
use shapewise::prelude::*;
use shapewise::{ArchiveWriter, DType, bf16, f16};

axes! { B = 2, C = 1, D = 4 }

fn batch<E: Float>(low: f32, high: f32) -> Tensor![B, C; E] {
    tensor!([B, C] = [[low], [high]]).cast::<E>().to(&device())
}

fn batch_norm<E: Float>(momentum: f64) -> nn::BatchNorm<C, E> {
    let mut norm = nn::BatchNorm::new(C).momentum(momentum).cast::<E>();
    norm.move_to(&device());
    norm
}

fn observe<E: Float>(norm: &nn::BatchNorm<C, E>, x: &Tensor![B, C; E], times: usize) {
    for _ in 0..times {
        let _: Tensor![B, C; E] = norm.forward(x, Mode::train(&mut seeded(0)));
    }
}

/// The running mean and variance, as exactly as the layer has them.
fn statistics<E: Float>(norm: &nn::BatchNorm<C, E>) -> [f64; 2] {
    let wide = norm.cast::<f64>();
    [wide.running_mean().to_vec()[0], wide.running_var().to_vec()[0]]
}

#[test]
fn running_statistics_do_not_stall_in_half_precision() {
    fn check<E: Float>() {
        // Each step is less than half of the gap between two numbers of either type.
        let (norm, x) = (batch_norm::<E>(1.0), batch::<E>(98.0, 102.0));
        observe(&norm, &x, 1);
        let norm = norm.momentum(1e-3);
        observe(&norm, &batch(122.5, 127.0), 100);
        let moved = 1.0 - 0.999f64.powi(100);
        let ([mean, variance], shown) = (statistics(&norm), norm.running_mean().to_vec()[0].into());
        assert!((mean - (100.0 + 24.75 * moved)).abs() < 1e-3 && (mean - shown).abs() <= 0.25, "{mean}");
        assert!((variance - (8.0 + 2.125 * moved)).abs() < 1e-4, "{variance}");
    }
    check::<f16>();
    check::<bf16>();
}

#[test]
fn a_variance_past_the_range_of_f16_lasts_through_clones_casts_and_files() {
    let norm = batch_norm::<f16>(1.0);
    observe(&norm, &batch(-999.5, 1000.0), 1);
    let (mut loaded, mut resumed, mut rng) = (batch_norm::<f16>(1.0), batch_norm::<f16>(1.0), seeded(0));
    norm.save(scratch("variance")).unwrap();
    loaded.load(scratch("variance")).unwrap();
    optim::checkpoint(&norm, [], &rng).unwrap().save(scratch("variance-run")).unwrap();
    optim::resume(&Archive::open(scratch("variance-run")).unwrap(), &mut resumed, [], &mut rng).unwrap();
    for norm in [norm.clone(), norm.duplicate(), norm.cast::<bf16>().cast(), loaded, resumed] {
        let [mean, variance] = statistics(&norm);
        assert!(
            mean == 0.25 && (variance / (1999.5 * 1999.5 / 2.0) - 1.0).abs() < 1e-6,
            "{mean}, {variance}"
        );
        let y: Tensor![B, C; f16] = norm.forward(&batch::<f16>(0.25, 1414.0), Mode::eval());
        assert_eq!(y.cast::<f32>().to_vec(), [0.0, 1.0]);
    }
}

#[test]
fn statistics_in_half_precision_load_and_are_listed_as_such() {
    let mut file = ArchiveWriter::new();
    for (name, value) in [("weight", 1.0), ("bias", 0.0), ("running_mean", 3.0), ("running_var", 5.0)] {
        file.add(name, &full(C, value).cast::<bf16>());
    }
    file.add("num_batches_tracked", &tensor!([; i64] = 7)).save(scratch("half-statistics")).unwrap();
    let mut norm = batch_norm::<bf16>(0.1);
    norm.load(scratch("half-statistics")).unwrap();
    assert_eq!(statistics(&norm), [3.0, 5.0]);
    let buffers = norm.buffers();
    assert_eq!(buffers[0].element_type(), DType::BF16);
    assert_eq!(buffers[1].get::<(C,), bf16>().unwrap().to_vec(), [bf16::from_f32(5.0)]);
}

#[test]
fn a_running_mean_reaches_a_steady_value_exactly() {
    let norm = batch_norm::<f32>(0.2);
    observe(&norm, &batch(101_325.0, 101_325.0), 100);
    assert_eq!(statistics(&norm)[0], 101_325.0);
}

#[test]
fn a_batch_that_is_not_finite_leaves_the_running_statistics() {
    let norm = batch_norm::<f32>(0.5);
    for high in [f32::NAN, 4.0, f32::INFINITY, 1e30] {
        observe(&norm, &batch(0.0, high), 1);
    }
    assert_eq!(statistics(&norm), [1.0, 4.5]);
}

#[test]
fn the_default_eps_of_rms_norm_follows_a_cast_and_a_chosen_one_stays() {
    /// The result is `x / sqrt(x * x + eps)`, and here `x * x` is the `eps` that is expected.
    fn check<E: Float>(mut norm: nn::RmsNorm<D, E>, eps: f64) {
        norm.move_to(&device());
        let x = Tensor::full(D, eps.sqrt()).cast::<E>().to(&device());
        let y: Tensor![D; E] = norm.forward(&x);
        assert!((y.to_vec()[0].into() - 0.5f64.sqrt()).abs() < 4e-3, "{y} for {eps}");
    }
    let (norm, single) = (nn::RmsNorm::new(D), f64::from(f32::EPSILON));
    check(norm.cast::<f64>(), f64::EPSILON);
    check(norm.cast::<f64>().cast::<f32>(), single);
    check(norm.cast::<f64>().cast::<f16>(), single);
    check(norm.cast::<bf16>(), single);
    check(norm.clone().eps(single).cast::<f64>(), single);
    check(norm.cast::<f64>().eps(0.25).cast::<f32>().cast::<f64>(), 0.25);
}

#[test]
fn accumulated_gradients_do_not_stall_in_half_precision() {
    let mut w = device().ones(D).cast::<bf16>().requires_grad();
    let mut grads = (&w * 256.0).sum(D).backward();
    (0..64).for_each(|_| grads.accumulate(w.sum(D).backward()));
    assert_eq!(grads.of(&w).to_vec(), [bf16::from_f32(320.0); 4]);
    assert_eq!(w.parameters()[0].flat_gradient::<bf16>(&grads).unwrap().to_vec(), grads.of(&w).to_vec());
    optim::Sgd::new(1.0 / 64.0).step(&mut w, &grads);
    assert_eq!(w.to_vec(), [bf16::from_f32(-4.0); 4]);
}

#[test]
fn every_way_from_a_number_to_half_precision_rounds_once() {
    // A hair above the midpoint of 1 and the next `f16`; in `f32` it is the midpoint, which rounds down.
    const NUMBER: f64 = 1.0 + 1.0 / 2048.0 + 1.0 / (1u64 << 40) as f64;
    let (wide, zero) = (Tensor::full(D, NUMBER).to(&device()), device().zeros(D).cast::<f16>());
    let (mut filled, mut loaded) = (zero.clone(), zero.clone());
    filled.fill(NUMBER);
    wide.save(scratch("wide")).unwrap();
    let file = Archive::open(scratch("wide")).unwrap();
    loaded.load_from(&file, &nn::LoadOptions::new().cast()).unwrap();
    let mut layer = nn::LayerNorm::new(D).cast::<f64>();
    layer.set_parameters(|_| Some(Tensor::full(Rest::of(4), NUMBER)));
    let ways = [
        wide.cast::<f16>(),
        tensor!((wide * 1.0).cast::<f16>() * 1.0),
        tensor!([D; f16] = [NUMBER, NUMBER, NUMBER, NUMBER]),
        &zero + NUMBER,
        tensor!(zero.maximum(NUMBER)),
        tensor!(zero.clamp(NUMBER, 2.0)),
        filled,
        loaded,
        layer.cast::<f16>().weight(),
    ];
    for (at, way) in ways.iter().enumerate() {
        assert_eq!(way.to_vec(), [f16::from_bits(0x3c01); 4], "way {at}");
    }
    let rounded = &ways[0];
    assert_eq!(tensor!(rounded == NUMBER).to_vec(), [true; 4]);
}

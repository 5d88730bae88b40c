//! New layers are distributed as PyTorch documents for its own.

use crate::support::snapshot;
use shapewise::prelude::*;

axes! { In = 96, Out = 600, H, W }

#[derive(Clone, Copy)]
enum Spread {
    Uniform(f64),
    Normal,
    Constant(f64),
}
use Spread::{Constant, Normal, Uniform};

#[track_caller]
fn assert_spread(layer: &impl Module, expected: &[Spread]) {
    let tensors = snapshot(layer);
    assert_eq!(tensors.len(), expected.len());
    for ((name, values), &spread) in tensors.iter().zip(expected) {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let deviation = (values.iter().map(|value| value * value).sum::<f64>() / count).sqrt();
        let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        let is_near =
            |wanted: f64| (deviation / wanted - 1.0).abs().max(mean.abs() / wanted) < 4.0 / count.sqrt();
        let fits = match spread {
            Uniform(bound) => is_near(bound / 3f64.sqrt()) && (0.98..1.000_001).contains(&(largest / bound)),
            Normal => is_near(1.0) && largest > 3.0,
            Constant(wanted) => values.iter().all(|&value| value == wanted),
        };
        assert!(fits, "`{name}` has mean {mean}, deviation {deviation} and extreme {largest}");
    }
}

#[test]
fn every_layer_starts_as_in_pytorch() {
    let (rng, by) = (&mut seeded(0), |fan_in: f64| Uniform(fan_in.sqrt().recip()));
    assert_spread(&nn::Linear::new(In, Out, rng), &[by(96.0); 2]);
    assert_spread(&nn::Embedding::new(In, Out, rng), &[Normal]);
    assert_spread(&nn::Conv1d::new(In, Out, H, 5, Conv::new(), rng), &[by(96.0 * 5.0); 2]);
    assert_spread(
        &nn::Conv2d::new(In, Out, (H, W), [3, 2], Conv::new().groups(4), rng),
        &[by(24.0 * 6.0); 2],
    );
    assert_spread(
        &nn::ConvTranspose1d::new(In, Out, H, 5, Conv::new().groups(4), rng),
        &[by(150.0 * 5.0); 2],
    );
    assert_spread(&nn::GruCell::new(Out, In, rng), &[by(96.0); 4]);
    assert_spread(&nn::LstmCell::new(Out, In, rng), &[by(96.0); 4]);
    assert_spread(&nn::Lstm::bidirectional(Out, In, H, 2, rng), &[by(96.0); 16]);
    let (xavier, zero, one) = (Uniform((6.0f64 / (96.0 + 288.0)).sqrt()), Constant(0.0), Constant(1.0));
    assert_spread(&nn::MultiHeadAttention::new(In, 4, rng), &[xavier, zero, by(96.0), zero]);
    assert_spread(&nn::LayerNorm::new(In), &[one, zero]);
    assert_spread(&nn::RmsNorm::new(In), &[one]);
    assert_spread(&nn::BatchNorm::new(In), &[one, zero, zero, one, zero]);
}

//! An element-wise function. The expected values are those of PyTorch's `logsigmoid`.

use crate::DEVICE;
// ANCHOR: define
use shapewise::custom::{ElementWise, Formula};
use shapewise::prelude::*;

struct LogSigmoid;

impl ElementWise for LogSigmoid {
    const NAME: &str = "log_sigmoid";
    const CUDA: Option<&str> = Some("return (x < 0 ? x : 0) - log1p(exp(-fabs(x)));");

    fn value(&self, [x]: [f64; 1]) -> f64 {
        x.min(0.0) - (-x.abs()).exp().ln_1p()
    }

    fn slopes<'a>(&self, [x]: [Formula<'a>; 1], _: Formula<'a>) -> Option<[Formula<'a>; 1]> {
        Some([(-x).sigmoid()])
    }
}
// ANCHOR_END: define

#[test]
fn it_matches_pytorch() -> shapewise::Result<()> {
    let device = &*DEVICE;
    // ANCHOR: apply
    axes! { N }
    let x = tensor!([N] = [-2.0, 0.0, 1.5]).to(device).requires_grad();
    let y: Tensor![N] = tensor!((x * 2.0 + 1.0).map_elements(LogSigmoid)); // one pass
    assert_close!(y.to(&Device::cpu()), tensor!([N] = [-3.048587, -0.3132617, -0.01814993]));

    shapewise::check_gradients(|x| x.map_elements(LogSigmoid), &x.cast::<f64>())?;
    // ANCHOR_END: apply
    assert_close!(y.sum(N).grad(&x).to(&Device::cpu()), tensor!([N] = [1.905148, 0.5378828, 0.03597242]));
    shapewise::check_gradients(|x| x.map_elements(LogSigmoid).sum(N).grad(x), &x.cast::<f64>())
}

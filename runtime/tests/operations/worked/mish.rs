//! An element-wise function. The expected values are those of PyTorch's `mish`.

use crate::DEVICE;
// ANCHOR: define
use shapewise::custom::{ElementWise, Formula};
use shapewise::prelude::*;

struct Mish;

impl ElementWise for Mish {
    const NAME: &str = "mish";
    const CUDA: Option<&str> = Some("return x * tanh(log1p(exp(x)));");

    fn value(&self, [x]: [f64; 1]) -> f64 {
        x * x.exp().ln_1p().tanh()
    }

    fn slopes<'a>(&self, [x]: [Formula<'a>; 1], _: Formula<'a>) -> Option<[Formula<'a>; 1]> {
        let gate = x.softplus().tanh();
        Some([gate + x * x.sigmoid() * (1.0 - gate.square())])
    }
}
// ANCHOR_END: define

#[test]
fn it_matches_pytorch() -> shapewise::Result<()> {
    let device = &*DEVICE;
    // ANCHOR: apply
    axes! { N }
    let x = tensor!([N] = [-2.0, 0.0, 1.5]).to(device).requires_grad();
    let y: Tensor![N] = tensor!((x * 2.0 + 1.0).map_elements(Mish)); // one pass
    assert_close!(y.to(&Device::cpu()), tensor!([N] = [-0.145647, 0.865098, 3.997413]));

    shapewise::check_gradients(|x| x.map_elements(Mish), &x.cast::<f64>())?;
    // ANCHOR_END: apply
    assert_close!(y.sum(N).grad(&x).to(&Device::cpu()), tensor!([N] = [-0.186786, 2.098072, 2.008866]));
    shapewise::check_gradients(|x| x.map_elements(Mish).sum(N).grad(x), &x.cast::<f64>())
}

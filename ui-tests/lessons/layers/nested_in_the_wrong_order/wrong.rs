//! The norm is for `D`, so it has to come before the layer that turns `D` into `P`.
use shapewise::prelude::*;

axes! { B, D = 4, P = 2 }

fn head(norm: &nn::LayerNorm<D>, project: &nn::Linear<D, P>, x: &Tensor![B, D]) -> Tensor![B, P] {
    tensor! {
        let y = norm.forward(&project.forward(x));
        y.relu()
    }
}

fn main() {}

//! A physics-informed network: it learns the temperature of a rod from the heat equation, and from no data.
//!
//! The rod lies between 0 and 1. Its ends are held at 0, and it starts at `sin(πx)`.

use super::mlp::Mlp;
use shapewise::prelude::*;
use std::f32::consts::PI;

axes! {
    /// The points at which the equation is checked.
    #[independent]
    pub Point,
    /// A place and a time.
    pub Coordinate = 2,
    /// The network's hidden units.
    pub Hidden,
    /// The network's one output.
    pub Temperature = 1,
}

/// How fast heat spreads.
pub const DIFFUSIVITY: f32 = 0.1;

/// The temperature as a function of place and time.
#[derive(Clone, Debug, Module)]
pub struct Rod {
    net: Mlp<Coordinate, Hidden, Temperature>,
}

impl Rod {
    /// A network with one hidden layer.
    pub fn new(hidden: Extent<Hidden>, rng: &mut Rng) -> Self {
        Self { net: Mlp::new(Coordinate, hidden, Temperature, rng) }
    }

    /// The temperature at each place `x`, at its time `t`.
    pub fn temperature(&self, x: &Tensor![Point], t: &Tensor![Point]) -> Tensor![Point] {
        tensor!(self.net.forward(&([Point, Coordinate] = stack([x, t], Coordinate))).squeeze(Temperature))
    }

    // ANCHOR: loss
    /// How far each point is from the heat equation, `∂u/∂t = k ∂²u/∂x²`.
    fn residual(&self, x: &Tensor![Point], t: &Tensor![Point]) -> Tensor![Point] {
        let (x, t) = (x.clone().requires_grad(), t.clone().requires_grad());
        let (u_x, u_t) = self.temperature(&x, &t).sum(across(Point)).grad((&x, &t));
        let u_xx = u_x.sum(across(Point)).grad(&x);
        u_t - u_xx * DIFFUSIVITY
    }

    /// The mean squared error in the equation at these points, at the start, and at the two ends.
    pub fn loss(&self, x: &Tensor![Point], t: &Tensor![Point]) -> Tensor![] {
        tensor! {
            let (zero, one) = (x.zeros_like(), x.ones_like());
            let start = self.temperature(x, &zero) - (PI * x).sin();
            let (left, right) = (self.temperature(&zero, t), self.temperature(&one, t));
            (self.residual(x, t).square() + start.square() + left.square() + right.square()).mean_all()
        }
    }
    // ANCHOR_END: loss
}

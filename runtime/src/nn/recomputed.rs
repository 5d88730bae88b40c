//! A layer that keeps none of its inner values.

use super::layer::Enters;
use super::{Layer, Mode, Module};
use crate::autograd::Raw;
use crate::derivatives::{Tensors, recomputed, typed, untyped};
use std::sync::{Arc, Mutex};

/// A layer that keeps only its input for the backward pass, and is then [run again](crate::recompute).
///
/// Its gradients, its dropout masks, its running statistics and the names of its tensors are those of the layer alone.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, D = 4, Ff = 64 }
/// let rng = &mut seeded(0);
/// let block = (nn::Linear::new(D, Ff, rng), nn::Gelu, nn::Dropout::new(0.1), nn::Linear::new(Ff, D, rng));
/// let mut block = nn::Recomputed(block);
/// let y: Tensor![B, D] = block.forward(&ones((B::of(8), D)), Mode::train(rng));
/// optim::Adam::new(0.01).step(&mut block, &y.mean_all().backward());
/// assert_eq!(block.parameters()[0].name(), "0.weight");
/// ```
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
#[doc(alias = "checkpoint")]
pub struct Recomputed<L>(#[module(flatten)] pub L);

impl<L: Clone + Send + 'static> Recomputed<L> {
    /// Runs the layer.
    #[track_caller]
    pub fn forward<X: Tensors + 'static, Y: Tensors + 'static, I: 'static>(&self, x: &X, mode: Mode<'_>) -> Y
    where
        X: Enters<L, Y, I>,
    {
        let run = |layer: &L, x: &[Raw], mode: Mode<'_>| untyped(&typed::<X>(x.to_vec()).enter(layer, mode));
        let is_training = mode.is_training();
        typed(recomputed(
            &untyped(x),
            |x| run(&self.0, x, mode),
            || {
                // Any generator will do, since the numbers are those of the first run.
                let (layer, mut rng) = (self.0.clone(), crate::seeded(0));
                let again = move |x: &[Raw]| {
                    run(&layer, x, if is_training { Mode::train(&mut rng) } else { Mode::eval() })
                };
                Arc::new(Mutex::new(again))
            },
        ))
    }
}

impl<L, X, Y, I> Layer<X, Y, I> for Recomputed<L>
where
    L: Layer<X, Y, I> + Clone + Send + 'static,
    X: Tensors + 'static,
    Y: Tensors + 'static,
    I: 'static,
{
    fn apply(&self, x: &X, mode: Mode<'_>) -> Y {
        self.forward(x, mode)
    }
}

//! The blocks of image networks that are built on depthwise convolution.

use shapewise::prelude::*;

use crate::protocol::{Job, Result};
use crate::{Inputs, job};

axes! { B, C, H, W, Wide }

/// MobileNetV2's block, with its batch norms folded into the convolutions.
#[derive(Module)]
struct InvertedResidual {
    expand: nn::Conv2d<C, Wide, H, W>,
    depthwise: nn::Conv2d<Wide, Wide, H, W>,
    project: nn::Conv2d<Wide, C, H, W>,
}

impl InvertedResidual {
    fn new(channels: usize, rng: &mut Rng) -> Self {
        let (c, wide) = (C::of(channels), Wide::of(6 * channels));
        let apart = Conv::new().padding::<1>().groups(6 * channels);
        Self {
            expand: nn::Conv2d::new(c, wide, (H, W), 1, Conv::new(), rng),
            depthwise: nn::Conv2d::new(wide, wide, (H, W), 3, apart, rng),
            project: nn::Conv2d::new(wide, c, (H, W), 1, Conv::new(), rng),
        }
    }

    fn forward(&self, x: &Tensor![B, C, H, W]) -> Tensor![B, C, H, W] {
        let wide = self.expand.forward(x).clamp(0.0, 6.0);
        x + self.project.forward(&self.depthwise.forward(&wide).clamp(0.0, 6.0))
    }
}

type FeedForward = nn::Sequential<(nn::Linear<C, Wide>, nn::Gelu, nn::Linear<Wide, C>)>;

#[derive(Module)]
struct ConvNextBlock {
    depthwise: nn::Conv2d<C, C, H, W>,
    norm: nn::LayerNorm<C>,
    feed: FeedForward,
    scale: Tensor![C],
}

impl ConvNextBlock {
    fn new(channels: usize, rng: &mut Rng) -> Self {
        let (c, wide) = (C::of(channels), Wide::of(4 * channels));
        Self {
            depthwise: nn::Conv2d::new(c, c, (H, W), 7, Conv::new().padding::<3>().groups(channels), rng),
            norm: nn::LayerNorm::new(c),
            feed: nn::Sequential((nn::Linear::new(c, wide, rng), nn::Gelu, nn::Linear::new(wide, c, rng))),
            scale: ones(c),
        }
    }

    fn forward(&self, x: &Tensor![B, C, H, W]) -> Tensor![B, C, H, W] {
        let fed = self.feed.forward(&self.norm.forward(&self.depthwise.forward(x)), Mode::eval());
        tensor!(x + fed * self.scale)
    }
}

pub(crate) fn inverted_residual(inputs: &Inputs) -> Result<Job> {
    let x = inputs.get::<(B, C, H, W)>("x")?;
    let block = inputs.load(InvertedResidual::new(x.len(C), &mut seeded(0)))?;
    job(move || no_grad(|| block.forward(&x)))
}

pub(crate) fn convnext(inputs: &Inputs) -> Result<Job> {
    let x = inputs.get::<(B, C, H, W)>("x")?;
    let block = inputs.load(ConvNextBlock::new(x.len(C), &mut seeded(0)))?;
    job(move || no_grad(|| block.forward(&x)))
}

//! A small U-Net that learns to find the noise in a picture, as a diffusion model does.

use shapewise::prelude::*;
use std::f32::consts::FRAC_PI_2;

axes! {
    /// The pictures of a batch.
    #[independent]
    pub B,
    /// The channels of a picture.
    pub Colour,
    /// Its rows, at any scale.
    pub H,
    /// Its columns, at any scale.
    pub W,
    /// The features at full size.
    pub Fine,
    /// The features at half and quarter size.
    pub Coarse,
    /// The features that come back up to full size.
    pub Risen,
    /// Those, and the ones that skipped the way down.
    pub Both = Risen + Fine,
    /// The waves that encode the level of noise.
    pub Wave,
}

const GROUPS: usize = 2;

fn same_size<In: Axis, Out: Axis>(
    input: Extent<In>,
    output: Extent<Out>,
    rng: &mut Rng,
) -> nn::Conv2d<In, Out, H, W> {
    nn::Conv2d::new(input, output, (H, W), 3, Conv::new().padding::<1>(), rng)
}

// ANCHOR: block
/// A residual block, which is told the level of noise.
#[derive(Clone, Debug, Module)]
struct Block<C: Axis> {
    norm1: nn::GroupNorm<C, (H, W)>,
    conv1: nn::Conv2d<C, C, H, W>,
    level: nn::Linear<Wave, C>,
    norm2: nn::GroupNorm<C, (H, W)>,
    conv2: nn::Conv2d<C, C, H, W>,
}

impl<C: Axis> Block<C> {
    fn forward(&self, x: &Tensor![B, C, H, W], waves: &Tensor![B, Wave]) -> Tensor![B, C, H, W] {
        let inner = self.conv1.forward(&self.norm1.forward(x).silu());
        let told = tensor!(inner + self.level.forward(waves));
        x + self.conv2.forward(&self.norm2.forward(&told).silu())
    }
    // ANCHOR_END: block

    fn new(channels: Extent<C>, waves: Extent<Wave>, rng: &mut Rng) -> Self {
        Self {
            norm1: nn::GroupNorm::new(channels, GROUPS, (H, W)),
            conv1: same_size(channels, channels, rng),
            level: nn::Linear::new(waves, channels, rng),
            norm2: nn::GroupNorm::new(channels, GROUPS, (H, W)),
            conv2: same_size(channels, channels, rng),
        }
    }
}

/// Halves a picture twice, and doubles it twice. Its sides must be even, and at least 4.
#[derive(Clone, Debug, Module)]
pub struct UNet {
    stem: nn::Conv2d<Colour, Fine, H, W>,
    fine: Block<Fine>,
    down: nn::Conv2d<Fine, Coarse, H, W>,
    coarse: Block<Coarse>,
    middle: Block<Coarse>,
    up: nn::ConvTranspose2d<Coarse, Risen, H, W>,
    norm: nn::GroupNorm<Both, (H, W)>,
    head: nn::Conv2d<Both, Colour, H, W>,
    #[module(skip)]
    waves: Extent<Wave>,
}

impl UNet {
    /// The numbers of features must be even.
    pub fn new(
        colours: Extent<Colour>,
        fine: Extent<Fine>,
        coarse: Extent<Coarse>,
        waves: Extent<Wave>,
        rng: &mut Rng,
    ) -> Self {
        let (halving, both) = (Conv::new().stride::<2>().padding::<1>(), Both::of(2 * fine.len()));
        Self {
            stem: same_size(colours, fine, rng),
            fine: Block::new(fine, waves, rng),
            down: nn::Conv2d::new(fine, coarse, (H, W), 3, halving, rng),
            coarse: Block::new(coarse, waves, rng),
            middle: Block::new(coarse, waves, rng),
            up: nn::ConvTranspose2d::new(coarse, Risen::of(fine.len()), (H, W), 4, halving, rng),
            norm: nn::GroupNorm::new(both, GROUPS, (H, W)),
            head: same_size(both, colours, rng),
            waves,
        }
    }

    // ANCHOR: forward
    /// The noise that it sees in each picture, whose level lies in `0..1`.
    pub fn forward(&self, noisy: &Tensor![B, Colour, H, W], level: &Tensor![B]) -> Tensor![B, Colour, H, W] {
        let frequencies = level.device().arange(self.waves) + 1.0;
        let waves: Tensor![B, Wave] =
            tensor!((level.expand(self.waves) * frequencies).sin().reorder([B, Wave]));

        let full = self.fine.forward(&self.stem.forward(noisy), &waves);
        let half = self.coarse.forward(&self.down.forward(&full), &waves);
        let quarter = self.middle.forward(&half.avg_pool((H, W), Pool::size::<2>()), &waves);

        let half = quarter.resize((H, W), (half.axis(H), half.axis(W)), ResizeBy::linear()) + half;
        let both = self.up.forward(&half).join(&full, (Risen, Fine), Both);
        self.head.forward(&self.norm.forward(&both).silu())
    }

    /// How far it is from finding `noise`, once that is mixed into `clean` at each picture's `level`.
    pub fn loss(
        &self,
        clean: &Tensor![B, Colour, H, W],
        noise: &Tensor![B, Colour, H, W],
        level: &Tensor![B],
    ) -> Tensor![] {
        let angle = level * FRAC_PI_2;
        self.forward(&tensor!(clean * angle.cos() + noise * angle.sin()), level).mse(noise)
    }
    // ANCHOR_END: forward
}

//! The critic of a Wasserstein GAN, trained with a gradient penalty (WGAN-GP).

use super::mlp::Mlp;
use shapewise::prelude::*;

axes! {
    /// The samples of a batch.
    #[independent]
    pub B,
    /// The coordinates of a sample.
    pub Feature,
    /// The critic's hidden units.
    pub Hidden,
    /// The critic's one output.
    pub Score = 1,
}

const PENALTY_WEIGHT: f32 = 10.0;

/// Learns to score real samples above fake ones, with a slope of about 1 between them.
#[derive(Clone, Debug, Module)]
pub struct Critic {
    net: Mlp<Feature, Hidden, Score>,
}

impl Critic {
    /// A critic with one hidden layer.
    pub fn new(features: Extent<Feature>, hidden: Extent<Hidden>, rng: &mut Rng) -> Self {
        Self { net: Mlp::new(features, hidden, Score, rng) }
    }

    /// How real each sample looks.
    pub fn score(&self, samples: &Tensor![B, Feature]) -> Tensor![B] {
        self.net.forward(samples).squeeze(Score)
    }

    /// The gap between the mean scores. Once the critic is trained, it estimates the Wasserstein distance.
    pub fn distance(&self, real: &Tensor![B, Feature], fake: &Tensor![B, Feature]) -> Tensor![] {
        self.score(real).mean(across(B)) - self.score(fake).mean(across(B))
    }

    // ANCHOR: loss
    /// What the critic minimises. `mix` is uniform in `0..1`, and picks a point between each pair of samples.
    pub fn loss(
        &self,
        real: &Tensor![B, Feature],
        fake: &Tensor![B, Feature],
        mix: &Tensor![B],
    ) -> Tensor![] {
        let between = tensor!(fake + (real - fake) * mix).requires_grad();
        let slope: Tensor![B, Feature] = self.score(&between).sum(across(B)).grad(&between);
        tensor! {
            let penalty = (slope.norm(Feature) - 1.0).square().mean(across(B));
            PENALTY_WEIGHT * penalty - self.distance(real, fake)
        }
    }
    // ANCHOR_END: loss
}

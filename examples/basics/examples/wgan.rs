//! Measures how far apart two clouds of points are, with a critic. The critic is in `src/recipes/wgan.rs`.

use shapewise::prelude::*;
use shapewise_examples::options;
use shapewise_examples::recipes::wgan::{B, Critic, Feature, Hidden};

fn main() {
    let (device, rng) = (options::device("wgan"), &mut seeded(0));
    let (batch, features) = (B::of(256), Feature::of(2));
    let offset = tensor!([Feature] = [0.6, 0.8]).to(&device);
    let mut critic = Critic::new(features, Hidden::of(32), rng);
    critic.move_to(&device);
    let mut optimizer = optim::Adam::new(0.005).betas(0.5, 0.9);

    println!("the true distance is 1");
    for step in 0..=300 {
        let mut cloud = || device.randn((batch, features), rng) * 0.3;
        let (real, fake) = (tensor!(cloud() + offset), cloud());
        let loss = critic.loss(&real, &fake, &device.rand(batch, rng));
        optimizer.step(&mut critic, &loss.backward());
        if step % 50 == 0 {
            println!("step {step:3}: distance {:.2}", critic.distance(&real, &fake).item());
        }
    }
}

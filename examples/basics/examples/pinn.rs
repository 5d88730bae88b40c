//! Solves the heat equation with a network, and compares it with the exact solution. The loss is in
//! `src/recipes/pinn.rs`.

use shapewise::prelude::*;
use shapewise_examples::options;
use shapewise_examples::recipes::pinn::{DIFFUSIVITY, Hidden, Point, Rod};
use std::f32::consts::PI;

const STEPS: u64 = 2000;

fn main() {
    let (device, rng) = (options::device("pinn"), &mut seeded(0));
    let mut rod = Rod::new(Hidden::of(32), rng);
    rod.move_to(&device);
    let mut optimizer = optim::Adam::new(optim::Schedule::cosine(0.05, 0.001, STEPS));
    for step in 0..=STEPS {
        let (x, t) = (device.rand(Point::of(128), rng), device.rand(Point::of(128), rng));
        let loss = rod.loss(&x, &t);
        optimizer.step(&mut rod, &loss.backward());
        if step % 400 == 0 {
            let exact = tensor!((PI * x).sin() * (t * (-DIFFUSIVITY * PI * PI)).exp());
            let error = tensor!((rod.temperature(&x, &t) - exact).abs().max(across(Point)));
            println!("step {step:4}: loss {:.5}, largest error {:.3}", loss.item(), error.item());
        }
    }
}

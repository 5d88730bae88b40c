//! Fits a generic network to a curve, saves it, and runs it at other ranks. The network is in `src/recipes/mlp.rs`.

use shapewise::prelude::*;
use shapewise_examples::options;
use shapewise_examples::recipes::mlp::Mlp;
use std::error::Error;

axes! { #[independent] B, #[independent] Env, T, Joint = 2, Hidden }

fn main() -> Result<(), Box<dyn Error>> {
    let (device, rng) = (options::device("mlp"), &mut seeded(0));
    let mut mlp = Mlp::new(Joint, Hidden::of(32), Joint, rng);
    mlp.move_to(&device);
    let mut optimizer = optim::Adam::new(0.01);
    for step in 0..=500 {
        let angles = device.randn((B::of(64), Joint), rng);
        let loss = mlp.forward(&angles).mse(&angles.sin());
        optimizer.step(&mut mlp, &loss.backward());
        if step % 100 == 0 {
            println!("step {step:3}: loss {:.4}", loss.item());
        }
    }

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("mlp.safetensors");
    mlp.save(&path)?;
    let mut loaded = Mlp::new(Joint, Hidden::of(32), Joint, rng);
    loaded.load(&path)?;

    let one: Tensor![Joint] = tensor!([Joint] = [0.5, -1.0]).lift(Joint, |x| loaded.forward(x));
    let many: Tensor![Env, T, Joint] =
        zeros((Env::of(8), T::of(50), Joint)).lift(Joint, |x| loaded.forward(x));
    println!("the sines of 0.5 and -1 are about {one:.2}\na rollout gives {}", many.describe());
    Ok(())
}

//! Teaches a U-Net to find the noise in smooth pictures. The network is in `src/recipes/unet.rs`.

use shapewise::prelude::*;
use shapewise_examples::options;
use shapewise_examples::recipes::unet::{B, Coarse, Colour, Fine, H, UNet, W, Wave};

fn main() {
    let (device, rng) = (options::device("unet"), &mut seeded(0));
    let (batch, colours) = (B::of(8), Colour::of(1));
    let mut net = UNet::new(colours, Fine::of(8), Coarse::of(16), Wave::of(6), rng);
    net.move_to(&device);
    let mut optimizer = optim::Adam::new(0.005);

    println!("a guess of no noise has a loss of 1");
    for step in 0..=100 {
        let blobs = device.randn((batch, colours, H::of(3), W::of(3)), rng);
        let clean = blobs.resize((H, W), (H::of(16), W::of(16)), ResizeBy::cubic());
        let loss = net.loss(&clean, &clean.randn_like(rng), &device.rand(batch, rng));
        optimizer.step(&mut net, &loss.backward());
        if step % 20 == 0 {
            println!("step {step:3}: loss {:.3}", loss.item());
        }
    }
}

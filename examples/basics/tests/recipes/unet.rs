use crate::{Outcome, assert_same_weights, loaded, open};
use shapewise::prelude::*;
use shapewise_examples::recipes::unet::{B, Coarse, Colour, Fine, H, UNet, W, Wave};

axes! { Step }

#[test]
pub fn every_step_matches_pytorch() -> Outcome {
    for (name, [colours, fine, coarse, waves]) in [("unet", [2, 4, 6, 5]), ("unet-equal", [4; 4])] {
        let file = open(name)?;
        let (colours, fine, coarse) = (Colour::of(colours), Fine::of(fine), Coarse::of(coarse));
        let new =
            |when| loaded(UNet::new(colours, fine, coarse, Wave::of(waves), &mut seeded(0)), &file, when);
        let clean: Tensor![B, Colour, H, W] = file.get("clean")?;
        let noise: Tensor![B, Colour, H, W] = file.get("noise")?;
        let (levels, losses): (Tensor![Step, B], Tensor![Step]) = (file.get("levels")?, file.get("losses")?);

        let (mut net, mut optimizer) = (new("before")?, optim::Sgd::new(0.1).momentum(0.5));
        for step in 0..losses.len(Step) {
            let loss = net.loss(&clean, &noise, &levels.select(Step, step));
            assert_close!(loss, losses.select(Step, step));
            let gradients = loss.backward();
            if step == 0 {
                for (found, expected) in net.parameters().iter().zip(new("gradient")?.parameters()) {
                    assert_close!(found.flat_gradient::<f32>(&gradients)?, expected.flat::<f32>()?);
                }
            }
            optimizer.step(&mut net, &gradients);
        }
        assert_same_weights(&net, &new("after")?)?;
    }
    Ok(())
}

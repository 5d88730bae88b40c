use crate::{Outcome, assert_same_weights, loaded, open};
use shapewise::prelude::*;
use shapewise_examples::recipes::wgan::{B, Critic, Feature, Hidden};

axes! { Step }

#[test]
pub fn every_step_matches_pytorch() -> Outcome {
    for (name, features, hidden) in [("wgan", 3, 7), ("wgan-equal", 4, 4)] {
        let file = open(name)?;
        let new = |when| {
            loaded(Critic::new(Feature::of(features), Hidden::of(hidden), &mut seeded(0)), &file, when)
        };
        let (real, fake): (Tensor![Step, B, Feature], Tensor![Step, B, Feature]) =
            (file.get("real")?, file.get("fake")?);
        let (mix, losses): (Tensor![Step, B], Tensor![Step]) = (file.get("mix")?, file.get("losses")?);

        // Adam would blow up the rounding errors of the last bias, whose true gradient is zero.
        let (mut critic, mut optimizer) = (new("before")?, optim::Sgd::new(0.01).momentum(0.5));
        for step in 0..losses.len(Step) {
            let loss =
                critic.loss(&real.select(Step, step), &fake.select(Step, step), &mix.select(Step, step));
            assert_close!(loss, losses.select(Step, step));
            optimizer.step(&mut critic, &loss.backward());
        }
        assert_same_weights(&critic, &new("after")?)?;
    }
    Ok(())
}

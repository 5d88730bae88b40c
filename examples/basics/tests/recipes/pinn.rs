use crate::{Outcome, assert_same_weights, loaded, open};
use shapewise::prelude::*;
use shapewise_examples::recipes::pinn::{Hidden, Point, Rod};

axes! { Step }

#[test]
pub fn every_step_matches_pytorch() -> Outcome {
    for (name, hidden) in [("pinn", 7), ("pinn-equal", 2)] {
        let file = open(name)?;
        let new = |when| loaded(Rod::new(Hidden::of(hidden), &mut seeded(0)), &file, when);
        let (x, t): (Tensor![Step, Point], Tensor![Step, Point]) = (file.get("x")?, file.get("t")?);
        let losses: Tensor![Step] = file.get("losses")?;

        let (mut rod, mut optimizer) = (new("before")?, optim::Adam::new(0.05));
        for step in 0..losses.len(Step) {
            let loss = rod.loss(&x.select(Step, step), &t.select(Step, step));
            assert_close!(loss, losses.select(Step, step));
            optimizer.step(&mut rod, &loss.backward());
        }
        assert_same_weights(&rod, &new("after")?)?;
    }
    Ok(())
}

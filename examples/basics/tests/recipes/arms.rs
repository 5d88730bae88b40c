use crate::{Outcome, open};
use shapewise::prelude::*;
use shapewise_examples::recipes::arms;
use shapewise_examples::recipes::kinematics::{Arm, Joint, Xy};

axes! { Step, B }

#[test]
pub fn every_step_matches_pytorch() -> Outcome {
    for name in ["arms", "arms-equal"] {
        let file = open(name)?;
        let arm = Arm { lengths: file.get("lengths")?, damping: 0.3 };
        let targets: Tensor![B, Xy; f64] = file.get("targets")?;
        let history: Tensor![Step, B, Joint; f64] = file.get("history")?;

        // The first arm starts straight, where its Jacobian has rank 1.
        let mut angles = history.select(Step, 0);
        for step in 1..history.len(Step) {
            angles = arms::step(&arm, &angles, &targets);
            assert_close!(angles, history.select(Step, step), rtol = 0.0, atol = 1e-9);
        }
        assert_close!(arm.hands(&angles), targets, atol = 1e-6);
    }
    Ok(())
}

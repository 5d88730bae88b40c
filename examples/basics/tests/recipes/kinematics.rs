use crate::{Outcome, open};
use shapewise::ErrorKind;
use shapewise::prelude::*;
use shapewise_examples::recipes::kinematics::{Arm, Joint, Xy};

axes! { Step }

#[test]
pub fn every_step_matches_pytorch() -> Outcome {
    for name in ["kinematics", "kinematics-equal"] {
        let file = open(name)?;
        let (arm, target) = (Arm { lengths: file.get("lengths")?, damping: 0.3 }, file.get("target")?);
        let history: Tensor![Step, Joint; f64] = file.get("history")?;

        let mut angles = history.select(Step, 0);
        for step in 1..history.len(Step) {
            angles = arm.step(&angles, &target)?;
            assert_close!(angles, history.select(Step, step), rtol = 0.0, atol = 1e-10);
        }
        assert_close!(arm.hand(&angles), target, atol = 1e-3);
    }
    Ok(())
}

#[test]
fn a_straight_arm_with_no_damping_is_an_error() {
    tensor! {
        let arm = Arm { lengths: [Joint; f64] = [1.0, 1.0], damping: 0.0 };
        let outcome = arm.step(&arm.lengths.zeros_like(), &([Xy; f64] = [1.0, 1.0]));
    }
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Value);
}

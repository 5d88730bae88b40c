//! Moves the hand of an arm with three joints to a target. The solver is in `src/recipes/kinematics.rs`.

use shapewise::prelude::*;
use shapewise_examples::options;
use shapewise_examples::recipes::kinematics::{Arm, Joint, Xy};

fn main() -> shapewise::Result<()> {
    let device = options::device("kinematics");
    tensor! {
        let arm = Arm { lengths: ([Joint; f64] = [1.0, 0.8, 0.5]).to(&device), damping: 0.3 };
        let target = ([Xy; f64] = [0.5, 1.5]).to(&device);
        let mut angles = arm.lengths.zeros_like();
    }
    for step in 1..=10 {
        angles = arm.step(&angles, &target)?;
        println!("step {step:2}: the hand misses by {:.1e}", (arm.hand(&angles) - &target).norm(Xy).item());
    }
    println!("the angles are {angles:.3}");
    Ok(())
}

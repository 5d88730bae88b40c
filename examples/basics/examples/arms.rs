//! Moves the hands of a thousand straight arms to their targets. The solver is in `src/recipes/arms.rs`.

use shapewise::prelude::*;
use shapewise_examples::options;
use shapewise_examples::recipes::arms;
use shapewise_examples::recipes::kinematics::{Arm, Joint, Xy};

axes! { B = 1000 }

fn main() {
    let device = options::device("arms");
    let arm = Arm { lengths: tensor!([Joint; f64] = [1.0, 0.8, 0.5]).to(&device), damping: 0.3 };
    let goals = arm.lengths.new_randn((B, Joint::of(3)), &mut seeded(0));
    let (targets, mut angles) = (arm.hands(&goals), goals.zeros_like());
    for step in 1..=20 {
        angles = arms::step(&arm, &angles, &targets);
        let reached = tensor!(((arm.hands(&angles) - targets).norm(Xy) < 1e-3).cast::<i64>().sum(B));
        println!("step {step:2}: {} of {} hands are within 0.001 of their targets", reached.item(), B::LEN);
    }
}

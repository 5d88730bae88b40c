//! One of three parts is left out.
use shapewise::prelude::*;

axes! { Joint = 2, Grip = 1, Goal = 1, Seen = Joint + Grip + Goal }

fn main() {
    let (joints, grip, goal) = (zeros(Joint), ones(Grip), full(Goal, 2.0));
    let seen = tensor!(joints.join(grip, [Joint, Grip, Goal], Seen));
}

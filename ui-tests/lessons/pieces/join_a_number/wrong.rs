//! A part is a tensor, even if it has one position.
use shapewise::prelude::*;

axes! { Joint = 2, Grip = 1, Goal = 1, Seen = Joint + Grip + Goal }

fn main() {
    let (joints, goal) = (zeros(Joint), full(Goal, 2.0));
    let seen = tensor!(joints.join((1.0, goal), [Joint, Grip, Goal], Seen));
}

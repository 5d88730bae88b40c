use shapewise::prelude::*;

axes! { Joint = 2, Grip = 1, Goal = 1, Seen = Joint + Grip + Goal }

pub fn main() {
    let (joints, grip, goal) = (zeros(Joint), ones(Grip), full(Goal, 2.0));
    let seen = tensor!(joints.join((grip, goal), [Joint, Grip, Goal], Seen));
    assert_eq!(seen.to_vec(), [0.0, 0.0, 1.0, 2.0]);
}

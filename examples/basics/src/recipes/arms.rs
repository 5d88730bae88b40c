//! Inverse kinematics of many arms at once, by least squares that are damped only where an arm needs it.

use super::kinematics::{Arm, Joint, Xy};
use shapewise::prelude::*;

axes! {
    /// The directions in which a hand moves most and least easily.
    Direction,
}

/// The farthest that one step tries to move a hand, since the Jacobian holds only nearby.
const STRIDE: f64 = 0.5;

// ANCHOR: step
/// Angles that bring each hand closer to its target.
///
/// A direction in which the hand moves by `gain` for each radian gets the weight `gain / (gain² + d²)`. Here
/// `d² = max(0, damping² - least gain²)`, so an arm that can move freely takes Newton's step.
pub fn step<B: Axis>(
    arm: &Arm,
    angles: &Tensor![B, Joint; f64],
    targets: &Tensor![B, Xy; f64],
) -> Tensor![B, Joint; f64] {
    tensor! {
        let slopes: [B, Xy, Joint] = jacobian_each(|angles| arm.hands(angles), angles, B);
        let (in_plane, gains, in_joints) = slopes.svd(Xy, Joint, Direction);
        let damping: [B] = (arm.damping.powi(2) - gains.min(Direction).square()).relu();

        let miss = targets - arm.hands(angles);
        let miss = miss * (STRIDE / miss.norm(Xy).maximum(STRIDE));
        let pull: [B, Direction] = in_plane.dot(miss, Xy) * gains / (gains.square() + damping);
        angles + in_joints.dot(pull, Direction)
    }
}
// ANCHOR_END: step

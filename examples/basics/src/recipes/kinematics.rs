//! Inverse kinematics of a flat arm, by damped least squares. Only the forward kinematics are written by hand.

use shapewise::Result;
use shapewise::prelude::*;

axes! {
    /// The joints, from the shoulder outwards.
    pub Joint,
    /// A place in the plane.
    pub Xy = 2,
}

/// A chain of links, with its shoulder at the origin.
#[derive(Clone, Debug)]
pub struct Arm {
    /// The length of the link after each joint.
    pub lengths: Tensor![Joint; f64],
    /// Keeps steps short where the arm is nearly straight, and cannot move its hand in every direction.
    pub damping: f64,
}

impl Arm {
    // ANCHOR: step
    /// Where the hand is in each of several poses. Each angle counts from the link before.
    pub fn hands<B: Axis>(&self, angles: &Tensor![B, Joint; f64]) -> Tensor![B, Xy; f64] {
        tensor! {
            let headings = angles.cumsum(Joint);
            stack([headings.cos(), headings.sin()], Xy).dot(self.lengths, Joint).reorder([B, Xy])
        }
    }

    /// The same for one pose.
    pub fn hand(&self, angles: &Tensor![Joint; f64]) -> Tensor![Xy; f64] {
        angles.lift(Joint, |angles| self.hands(angles))
    }

    /// Angles that bring the hand closer to `target`: they move by `Jᵀ (J Jᵀ + damping² I)⁻¹ miss`.
    /// It is an error if the arm is straight and has no damping.
    pub fn step(
        &self,
        angles: &Tensor![Joint; f64],
        target: &Tensor![Xy; f64],
    ) -> Result<Tensor![Joint; f64]> {
        tensor! {
            let slopes: [Xy, Joint] = jacobian(|angles| self.hand(angles), angles);
            let damping = slopes.new_eye([Twin<Xy>, Xy]) * self.damping.powi(2);
            let mobility: [Twin<Xy>, Xy] = slopes.twin(Xy).dot(slopes, Joint) + damping;
            let miss = target - self.hand(angles);
            let pull: [Xy] = mobility.solve(miss.twin(Xy), Twin<Xy>, Xy)?;
            Ok(angles + slopes.dot(pull, Xy))
        }
    }
    // ANCHOR_END: step
}

//! Axes that are declared as a sum or a product of more than two.

use crate::panic_message;
use shapewise::prelude::*;
use std::rc::Rc;

axes! { B, Joint = 2, Grip = 1, Goal = 3, Both = Joint + Grip, Seen = Joint + Grip + Goal }

#[test]
fn three_parts_join_in_any_order_of_axes_and_come_apart() {
    tensor! {
        let joints: [B, Joint] = [[1.0, 2.0], [7.0, 8.0]];
        let grip: [Grip, B] = [[3.0, 9.0]];
        let goal: [B, Goal] = [[4.0, 5.0, 6.0], [10.0, 11.0, 12.0]];
        let seen: [B, Seen] = joints.join((grip, goal), [Joint, Grip, Goal], Seen);
        let listed = joints.join([grip * 1.0, goal], [Joint, Grip, Goal], Seen);
    }
    let outside = joints.join(&(&grip, &goal), (Joint, Grip, Goal), Seen);
    for all in [&seen, &listed, &outside] {
        assert_eq!(all.to_vec(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0]);
    }
    assert_eq!(seen.part(Seen, Joint).to_vec(), [1.0, 2.0, 7.0, 8.0]);
    assert_eq!(seen.part(Seen, Grip).to_vec(), [3.0, 9.0]);
    assert_eq!(seen.part(Seen, Goal).to_vec(), goal.to_vec());
}

#[test]
fn each_part_gets_its_own_gradient() {
    let (a, b, c) = (ones(Joint).requires_grad(), ones(Grip).requires_grad(), ones(Goal).requires_grad());
    let grads = tensor!((a.join((b, c), [Joint, Grip, Goal], Seen) * arange(Seen)).sum(Seen)).backward();
    assert_eq!(grads.of(&a).to_vec(), [0.0, 1.0]);
    assert_eq!(grads.of(&b).to_vec(), [2.0]);
    assert_eq!(grads.of(&c).to_vec(), [3.0, 4.0, 5.0]);
}

#[test]
fn eight_parts_and_generic_ones_join() {
    axes! { P = 1, Q = 1, R = 1, S = 1, T, U = 1, V = 1, W = 1, All = P + Q + R + S + T + U + V + W }
    let others = (ones(Q), zeros(R), ones(S), arange(T::of(3)), ones(U), zeros(V), ones(W));
    let all = zeros(P).join(&others, (P, Q, R, S, T, U, V, W), All);
    assert_eq!(all.to_vec(), [0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 2.0, 1.0, 0.0, 1.0]);
    assert_eq!(all.part(All, T).to_vec(), [0.0, 1.0, 2.0]);

    fn whole<W: Axis + Joins<(X, Y, Z)>, X: Axis, Y: Axis, Z: Axis, E: Float>(
        x: &Tensor![X; E],
        y: &Tensor![Y; E],
        z: &Tensor![Z; E],
    ) -> Tensor![W; E] {
        tensor!(x.join((y, z), [X, Y, Z], W))
    }
    let seen: Tensor![Seen] = whole(&zeros(Joint), &ones(Grip), &zeros(Goal));
    assert_eq!(seen.to_vec(), [0.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
}

#[test]
fn a_part_may_be_behind_any_pointer() {
    let (joints, shared, grip) = (zeros(Joint), Rc::new(ones(Grip)), ones(Grip));
    let all = [
        joints.join(&shared, (Joint, Grip), Both),
        joints.join(&&grip, (Joint, Grip), Both),
        joints.join(&grip, (Joint, Grip), Both),
    ];
    assert_eq!(all.map(|both| both.to_vec()), [[0.0, 0.0, 1.0]; 3]);
}

#[test]
fn the_last_part_is_checked_like_the_second() {
    let (a, b, c) = (zeros((B::of(2), Joint)), zeros((B::of(2), Grip)), zeros((B::of(3), Goal)));
    assert_eq!(
        panic_message(|| tensor!(a.join((b, c), [Joint, Grip, Goal], Seen))),
        "`join`: axis `B` has size 2 in [B=2, Joint=2], but 3 in [B=3, Goal=3]"
    );
}

#[test]
fn a_product_of_three_splits_and_merges() {
    axes! { Kind = 3, H = 2, Dh = 2, Packed = Kind * H * Dh }
    let split = tensor!(arange(Packed).split(Packed, [Kind, H, Dh]));
    assert_eq!(split.select(Kind, 1).select(H, 1).to_vec(), [6.0, 7.0]);
    let merged = tensor!(split.reorder([Dh, H, Kind]).merge([Kind, H, Dh], Packed));
    assert_eq!(merged.to_vec(), arange(Packed).to_vec());
}

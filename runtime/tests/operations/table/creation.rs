//! Constructors.

use super::*;

records! {
    RECORDS:
    "zeros" f32 (x: [A, B]) => DEVICE.zeros((x.axis(A), x.axis(B)));
    "ones" f32 (x: [A, B]) => DEVICE.ones((x.axis(A), x.axis(B)));
    "full" f32 (x: [A, B]) => DEVICE.full((x.axis(A), x.axis(B)), 2.5);
    "arange" f32 (x: [A, B]) => DEVICE.arange((x.axis(A), x.axis(B)));
    "eye" f32 (x: [A, B]) => DEVICE.eye((x.axis(A), x.axis(B)));
    "linspace" f32 (x: [A, B]) => DEVICE.linspace(N::of(3 * x.len(A)), -1.0, 2.0);
    "hann_window" f32 (x: [H]) => DEVICE.hann_window(x.axis(H));
    "causal_mask" bool (x: [A, B]) => DEVICE.causal_mask((x.axis(A), x.axis(B)));
    "index" any (x: [A, B]) => x.index(B);
    "zeros_like" any (x: [A, B]) => x.zeros_like();
    "ones_like" any (x: [A, B]) => x.ones_like();
    "full_like" any (x: [A, B]) => x.full_like(E::of(3.0));
    "new_zeros" any (x: [A, B]) => x.new_zeros(x.axis(A));
    "new_ones" any (x: [A, B]) => x.new_ones(x.axis(A));
    "new_eye" any (x: [A, B]) => x.new_eye((x.axis(A), x.axis(B)));
    "new_full" any (x: [A, B]) => x.new_full(x.axis(A), E::of(3.0));
}

//! Joining and padding.

use super::*;

records! {
    RECORDS:
    "concat" any (x: [A, B], y: [B, A]) => x.concat(&y, B);
    "concat/many" any (x: [A, B], y: [A, B]) => concat([&x, &y, &x], B);
    "join" any (x: [A, B], y: [A, C]) => x.join(&y, (B, C), Both);
    "stack" any (x: [A, B], y: [A, B]) => stack([&x, &y, &x], Three);
    "pad" any (x: [A, B]) => x.pad(B, 1, 2, E::of(1.0));
    "pad_as" any (x: [A, B]) => x.pad_as(A, 2, 0, E::of(1.0), N);
    "pad_with" any (x: [A, B]) => x.pad_with(B, 2, 1, Border::Reflect);
    "pad_with/repeat" any (x: [A, B]) => x.pad_with(B, 1, 4, Border::Repeat);
    "pad_with/circular" any (x: [A, B]) => x.pad_with(B, 3, 2, Border::Circular);
    "pad_with/image" any (x: [A, B, C]) => x.pad_with(B, 1, 2, Border::Reflect).pad_with(C, 3, 3, Border::Reflect);
    "pad_with_as" any (x: [A, B]) => x.pad_with_as(A, 2, 0, Border::Repeat, N);
}

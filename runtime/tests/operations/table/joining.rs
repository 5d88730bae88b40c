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
}

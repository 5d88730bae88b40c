//! Random numbers. No fixture can hold them, so `sampling.rs` tests these by their laws.

use super::*;

records! {
    RECORDS:
    "rand" f32 (x: [A, B]) => DEVICE.rand((x.axis(A), x.axis(B)), &mut seeded(0));
    "randn" f32 (x: [A, B]) => DEVICE.randn((x.axis(A), x.axis(B)), &mut seeded(0));
    "randint" i64 (x: [A, B]) => DEVICE.randint((x.axis(A), x.axis(B)), 0..1000, &mut seeded(0));
    "randperm" i64 (x: [A]) => DEVICE.randperm(x.axis(A), &mut seeded(0));
    "new_rand" float (x: [A, B]) => x.new_rand((x.axis(A), x.axis(B)), &mut seeded(0));
    "new_randn" float (x: [A, B]) => x.new_randn((x.axis(A), x.axis(B)), &mut seeded(0));
    "rand_like" float (x: [A, B]) => x.rand_like(&mut seeded(0));
    "randn_like" float (x: [A, B]) => x.randn_like(&mut seeded(0));
    "attention_with/dropout" float (x: [A, B, D]) =>
        x.attention_with(&x, &x, D, B, B, Attend::new().dropout(0.1, Mode::train(&mut seeded(0))));
    "categorical" float (x: [A, B]) => x.categorical(B, &mut seeded(0));
}

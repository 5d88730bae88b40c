//! One record for each operation: its name, its element types, its inputs and a call. `name/variant` is a second call.
//!
//! Each family has a file here, and a file of the same name in `records/` that says what PyTorch gives.

mod attention;
mod creation;
mod elementwise;
mod indexing;
mod joining;
mod losses;
mod matrices;
mod order;
mod own;
mod pictures;
mod ranking;
mod reductions;
mod scattering;
#[cfg(feature = "fft")]
mod signals;
mod sliding;
mod views;

use crate::DEVICE;
use crate::call::{Call, Outcome, Tested};
use crate::record::Record;
use shapewise::Border;
use shapewise::prelude::*;
use shapewise::{DType, Integer};

axes! { A, B, C, D, H, W, K, L, O, N }
axes! { Unit = 1, Two = 2, Three = 3, Five = Two + Three, Pairs = Two * N, Merged = D * A, Flat = A * B, Both = B + C }

#[rustfmt::skip]
pub(crate) static FAMILIES: &[&[Record]] = &[
    creation::RECORDS,
    elementwise::RECORDS,
    reductions::RECORDS,
    order::RECORDS,
    indexing::RECORDS,
    ranking::RECORDS,
    scattering::RECORDS,
    views::RECORDS,
    joining::RECORDS,
    matrices::RECORDS,
    attention::RECORDS,
    sliding::RECORDS,
    pictures::RECORDS,
    losses::RECORDS,
    #[cfg(feature = "fft")]
    signals::RECORDS,
    own::RECORDS,
];

// No fixture can hold random numbers, so `sampling.rs` tests these by their laws.
records! {
    SAMPLERS:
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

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
mod samplers;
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

pub(crate) use samplers::RECORDS as SAMPLERS;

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

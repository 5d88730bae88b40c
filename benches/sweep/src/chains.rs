//! The shapewise peer of `benches/sweep/run --chains`, whose table is written anew for each range of seeds.

#![allow(unused_parens, reason = "each step of a chain is written in brackets")]

#[allow(dead_code, reason = "no chain needs `Tested::of`")]
mod call;
#[macro_use]
#[path = "../../../runtime/tests/operations/record.rs"]
#[allow(dead_code, reason = "only the tests read a record's class")]
mod record;
mod serve;

use call::Tested;
use record::Record;
use shapewise::DType;
use shapewise::prelude::*;

axes! { A, B, C }

include!(env!("SHAPEWISE_CHAINS"));

fn main() -> serve::Result<()> {
    serve::serve(&[CHAINS])
}

//! Numbers at the edges of their types, with the CPU's cases.

#[path = "../kernels/rounding.rs"]
mod rounding;
#[path = "../kernels/screening.rs"]
mod screening;

use std::sync::{Arc, OnceLock};

use gpu_test::test;
use shapewise_kernels::screen_on_gpu;

#[test]
fn every_cast_and_constant_rounds_once() {
    let gpu = gpu!();
    rounding::assert_casts_round_once(gpu, 500);
    rounding::assert_constants_round_once(gpu);
}

#[test]
fn a_screen_finds_each_bad_element() {
    let gpu = gpu!();
    screening::assert_finds_each_bad_element(gpu, 9001, |all| {
        let heard = Arc::new(OnceLock::new());
        let ear = heard.clone();
        let listener = Arc::new(move |position| ear.set(position).err().map(|_| "heard twice".into()));
        let passed = screen_on_gpu(all.iter().copied(), gpu, listener).unwrap().to_vec::<i32>().unwrap();
        assert_eq!(passed, [i32::from(heard.get().is_none())]);
        heard.get().copied()
    });
}

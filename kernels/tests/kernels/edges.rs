//! Numbers at the edges of their types, on each instruction set.

use shapewise_kernels::{Isa, Place, screen};

use crate::support::exclusive;
use crate::{rounding, screening};

fn on_each_instruction_set(check: impl Fn()) {
    let _turn = exclusive();
    for isa in Isa::available() {
        assert_eq!(isa.limit(), isa);
        check();
    }
}

#[test]
fn casts_and_constants_round_once() {
    on_each_instruction_set(|| {
        rounding::assert_casts_round_once(Place::Cpu, 1 << 15);
        rounding::assert_constants_round_once(Place::Cpu);
    });
}

#[test]
fn a_screen_finds_each_bad_element() {
    on_each_instruction_set(|| {
        screening::assert_finds_each_bad_element(Place::Cpu, 300_001, |all| {
            screen(all.iter().copied()).unwrap()
        });
    });
}

//! Arrays whose elements follow from their positions.

use shapewise_kernels::*;

use crate::support::*;

fn made(kind: Pattern, dims: &[usize]) -> Vec<f64> {
    floats(&pattern(kind, dims, Place::Cpu).unwrap().unwrap())
}

#[test]
fn counts_and_even_steps() {
    for_cases(12, |rng| {
        let len = size(rng, 9000) * pick(rng, &[1, 17]);
        let counted = Vec::from_iter((0..len).map(|at| at as f64));
        assert!(made(Pattern::Count, &[len]) == counted);
        assert!(floats(&Array::iota(len, Place::Cpu).unwrap()) == counted);
        let spaced = pattern(Pattern::Spaced { start: -0.5, end: 3.0 }, &[len], Place::Cpu).unwrap().unwrap();
        let steps = len.max(2) as f64 - 1.0;
        assert_close(&spaced, &scalars(counted.iter().map(|at| -0.5 + 3.5 * at / steps)), 1e-6);
    });
    assert_eq!(made(Pattern::Spaced { start: 1e20, end: 0.125 }, &[7])[6], 0.125);
}

#[test]
fn a_causal_mask_ends_level() {
    for [queries, keys] in [[0, 3], [1, 1], [2, 5], [5, 2], [700, 801]] {
        let sees = |at: usize| f64::from(at % keys + queries <= at / keys + keys);
        assert!(made(Pattern::Causal, &[queries, keys]) == Vec::from_iter((0..queries * keys).map(sees)));
    }
    assert!(pattern(Pattern::Causal, &[3], Place::Cpu).is_err());
}

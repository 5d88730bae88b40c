//! Folds of long rows that are stored in a narrower type than they are folded in. They convert in registers.

use half::{bf16, f16};

use super::compile::Outcome;
use super::fold::{MAX, MIN, PRODUCT, Pairing, SUM, SUM_OF_PRODUCTS, combine, finish_row, include};
use crate::cpu::simd::{Floats, Four, Stored, each_group, vectorize};
use crate::{DType, Element, Instr, Reduce};

/// Folds a row, given its start and its length, into the total at the first address. If the last argument is true, each
/// column has a total of its own there.
pub(super) type NarrowFold = unsafe fn(*mut u8, *const u8, usize, bool);

/// The fold that does all the work of a program, if that only widens input 0, and perhaps squares it for a sum.
pub(super) fn choose(steps: &[(Instr, DType)], result: Outcome, reduce: Reduce) -> Option<NarrowFold> {
    fn of<S: Stored>(reduce: Reduce, pairing: Option<Pairing>) -> Option<NarrowFold> {
        match (reduce, pairing) {
            (Reduce::Max, _) => Some(halves::<S, MAX>),
            (Reduce::Min, _) => Some(halves::<S, MIN>),
            (Reduce::Sum | Reduce::Mean, None) => Some(halves::<S, SUM>),
            (_, Some(Pairing::Product)) => Some(halves::<S, SUM_OF_PRODUCTS>),
            _ => None,
        }
    }
    let [step, other] = result.steps.map(usize::from);
    match (&steps[..=step], step == other) {
        ([(Instr::Input(0), from)] | [(Instr::Input(0), from), (Instr::Cast(0), DType::F32)], true) => {
            match from {
                DType::F16 => of::<f16>(reduce, result.pairing),
                DType::BF16 => of::<bf16>(reduce, result.pairing),
                _ => None,
            }
        }
        ([(Instr::Input(0), DType::F32), (Instr::Cast(0), DType::F64)], true) if reduce == Reduce::Prod => {
            Some(product)
        }
        _ => None,
    }
}

unsafe fn halves<S: Stored, const OP: u8>(total: *mut u8, row: *const u8, len: usize, by_column: bool) {
    let reduce = [Reduce::Sum, Reduce::Max, Reduce::Min][usize::from(OP == MAX) + 2 * usize::from(OP == MIN)];
    let identity = f32::from_scalar(reduce.identity(DType::F32));
    // SAFETY: the caller vouches for the row and the total.
    unsafe {
        vectorize!(f32, |zero| {
            let (row, identity) = (row.cast::<S>(), zero.splat(identity));
            if by_column {
                return each_group!(zero, zero.chains(), len, |at, n| {
                    let (total, terms) = (total.cast::<f32>().add(at), S::load(zero, row.add(at), n));
                    include::<f32, _, OP>(zero.load(total, n), terms, terms).store(total, n)
                });
            }
            let (mut fours, mut at) = ([Four([identity; 4]); 2], 0);
            while at + 8 * zero.lanes() <= len {
                for four in &mut fours {
                    let terms = S::load(*four, row.add(at), four.lanes());
                    (*four, at) = (include::<f32, _, OP>(*four, terms, terms), at + four.lanes());
                }
            }
            let mut lanes = combine::<f32, _, OP>(fours[0], fours[1]).merge(combine::<f32, _, OP>);
            while at < len {
                let terms = S::load(identity, row.add(at), len - at);
                (lanes, at) = (include::<f32, _, OP>(lanes, terms, terms), at + zero.lanes());
            }
            finish_row::<f32, _, OP>(lanes, total.cast());
        })
    }
}

/// Of `f32`, in `f64`.
unsafe fn product(total: *mut u8, row: *const u8, len: usize, by_column: bool) {
    // SAFETY: the caller vouches for the row and the total.
    unsafe {
        vectorize!(f64, |zero| {
            let (row, total) = (row.cast::<f32>(), total.cast::<f64>());
            if by_column {
                let pairs = std::slice::from_raw_parts_mut(total, len)
                    .iter_mut()
                    .zip(std::slice::from_raw_parts(row, len));
                return pairs.for_each(|(total, &factor)| *total *= f64::from(factor));
            }
            let (mut parts, mut at) = ([zero.splat(1.0); 8], 0);
            while at + 8 * zero.lanes() <= len {
                for part in &mut parts {
                    (*part, at) =
                        (*part * zero.pattern(|lane| (*row.add(at + lane)).into()), at + zero.lanes());
                }
            }
            let [a, b, c, d, e, f, g, h] = parts;
            finish_row::<f64, _, PRODUCT>((a * b) * (c * d) * ((e * f) * (g * h)), total);
            (at..len).for_each(|at| *total *= f64::from(*row.add(at)));
        })
    }
}

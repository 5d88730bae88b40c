//! Folds of long rows that are stored in a narrower type than they are folded in. They convert in registers.

use half::{bf16, f16};

use super::compile::Outcome;
use super::fold::{MAX, MIN, PRODUCT, Pairing, SUM, SUM_OF_PRODUCTS, combine, finish_row, include};
use crate::cpu::grid::Grid;
use crate::cpu::number::Number;
use crate::cpu::simd::{Four, Stored, Vector, vectorize};
use crate::{DType, Instr, Reduce};

/// Folds a tile whose rows are slices into totals. The last argument says whether those keep its rows, and its columns,
/// which they cannot both do.
pub(super) type NarrowFold = unsafe fn(*mut u8, Grid, [usize; 2], [bool; 2]);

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

unsafe fn halves<S: Stored, const OP: u8>(totals: *mut u8, from: Grid, size: [usize; 2], keeps: [bool; 2]) {
    let identity = match OP {
        MAX => f32::NEG_INFINITY,
        MIN => f32::INFINITY,
        _ => 0.0,
    };
    // SAFETY: as for any `NarrowFold`.
    unsafe {
        vectorize!(f32, |zero| {
            let identity = zero.splat(identity);
            fold::<f32, S, _, OP>(
                identity,
                totals.cast(),
                from,
                size,
                keeps,
                #[inline(always)]
                |at, n| S::load(identity, at, n),
            );
        })
    }
}

/// Of `f32`, in `f64`.
unsafe fn product(totals: *mut u8, from: Grid, size: [usize; 2], keeps: [bool; 2]) {
    // SAFETY: as for any `NarrowFold`.
    unsafe {
        vectorize!(f64, |zero| {
            let one = zero.splat(1.0);
            fold::<f64, f32, _, PRODUCT>(
                one,
                totals.cast(),
                from,
                size,
                keeps,
                #[inline(always)]
                |at, n| one.pattern(|lane| if lane < n { (*at.add(lane)).into() } else { 1.0 }),
            );
        })
    }
}

/// `read` gives some elements, and the identity in any further lanes. Eight vectors hide the latency of each step.
#[inline(always)]
unsafe fn fold<T: Number, S, V: Vector<T>, const OP: u8>(
    identity: V,
    totals: *mut T,
    from: Grid,
    [rows, columns]: [usize; 2],
    keeps: [bool; 2],
    read: impl Fn(*const S, usize) -> V,
) {
    let whole = columns - columns % (8 * V::LANES);
    // SAFETY: the caller vouches for the tile and for the totals.
    unsafe {
        macro_rules! take {
            ($parts:ident, $row:ident, $at:ident, $n:expr) => {
                for (index, part) in $parts.iter_mut().enumerate() {
                    let terms = read(from.row_start::<S>($row).add($at + index * V::LANES), $n);
                    *part = include::<T, V, OP>(*part, terms, terms);
                }
            };
        }
        macro_rules! down {
            ($count:literal, $at:ident, $n:expr) => {{
                let mut parts = [identity; $count];
                for row in 0..rows {
                    take!(parts, row, $at, $n);
                }
                for (index, part) in parts.into_iter().enumerate() {
                    let to = totals.add($at + index * V::LANES);
                    combine::<T, V, OP>(identity.load(to, $n), part).store(to, $n);
                }
            }};
        }
        if keeps[1] {
            for at in (0..whole).step_by(8 * V::LANES) {
                down!(8, at, V::LANES);
            }
            for at in (whole..columns).step_by(V::LANES) {
                down!(1, at, columns - at);
            }
            return;
        }
        for row in 0..rows {
            let mut parts = [identity; 8];
            for at in (0..whole).step_by(8 * V::LANES) {
                take!(parts, row, at, V::LANES);
            }
            let [a, b, c, d, e, f, g, h] = parts;
            let mut lanes =
                [combine::<T, _, OP>(Four([a, b, c, d]), Four([e, f, g, h])).merge(combine::<T, V, OP>)];
            for at in (whole..columns).step_by(V::LANES) {
                take!(lanes, row, at, columns - at);
            }
            finish_row::<T, V, OP>(lanes[0], totals.add(if keeps[0] { row } else { 0 }));
        }
    }
}

//! Matrices that are taken to be symmetric, and are not.

use super::FindingKind;
use super::session::{is_open, with};
use crate::DType;
use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::{Named, Sizes, raise_deferred};
use crate::shape::axis::AxisInfo;
use shapewise_kernels::{AxisSet, Dims, Element, Reduce, Unary};
use std::collections::HashMap;

/// The largest element that a result has had, for each pair of axes that were of one size in it.
///
/// A covariance that has shrunk by subtraction, as in a Kalman filter, still has the rounding errors of its larger self.
#[derive(Default)]
pub(super) struct Peaks(HashMap<[&'static str; 2], f64>);

fn pair(a: AxisInfo, b: AxisInfo) -> [&'static str; 2] {
    [a.name.min(b.name), a.name.max(b.name)]
}

pub(super) fn note_peak(result: &Raw, axes: &'static [AxisInfo]) {
    let sizes = Sizes { axes, dims: result.dims() };
    let squares = Vec::from_iter(sizes.iter().enumerate().flat_map(|(at, (row, len))| {
        sizes.iter().take(at).filter(move |other| other.1 == len).map(move |(column, _)| pair(row, column))
    }));
    if squares.is_empty() || result.count() == 0 || !result.dtype().is_float() {
        return;
    }
    let peak = Expr::leaf(&result.array.clone().into())
        .unary(Unary::Abs)
        .fold(Reduce::Max, AxisSet::all(axes.len()));
    let peak = peak.and_then(|peak| peak.array().scalar()).inspect_err(raise_deferred);
    let Some(peak) = peak.ok().map(f64::from_scalar).filter(|peak| peak.is_finite()) else { return };
    with(|session, _| {
        for square in squares {
            let largest = session.peaks.0.entry(square).or_default();
            *largest = largest.max(peak);
        }
    });
}

impl Named<'_> {
    /// Notes that the operation reads only one triangle of the matrices along these two axes.
    #[track_caller]
    pub fn expects_symmetry(self, both: [usize; 2]) {
        if !is_open() || self.raw.count() == 0 {
            return;
        }
        let order: Dims = (0..self.axes.len()).filter(|at| !both.contains(at)).chain(both).collect();
        let matrices = self.raw.detach().permute(&order).cast(DType::F64);
        let elements: Vec<f64> = self.check(matrices.and_then(|matrices| matrices.array().to_vec()));
        // A product such as `F P Fᵀ` rounds its two triangles differently.
        let (slack, epsilon) = match self.raw.dtype() {
            DType::F64 => (1e-6, f64::EPSILON),
            DType::F32 => (1e-3, f32::EPSILON.into()),
            DType::F16 => (1e-2, f32::EPSILON.into()),
            _ => (5e-2, f32::EPSILON.into()),
        };
        let [row, column] = both.map(|at| self.axes[at]);
        let peak = with(|session, _| session.peaks.0.get(&pair(row, column)).copied()).flatten();
        let inherited = 64.0 * epsilon * peak.unwrap_or(0.0);
        let len = self.raw.dims()[both[0]];
        let uneven = elements.chunks(len * len).find_map(|matrix| {
            let at = |row: usize, column: usize| matrix[row * len + column];
            let mut pairs = (0..len).flat_map(|row| (0..row).map(move |column| (row, column)));
            let allowed = |i, j| inherited + slack * (at(i, i) * at(j, j)).abs().sqrt();
            let (i, j) = pairs.find(|&(i, j)| (at(i, j) - at(j, i)).abs() > allowed(i, j))?;
            Some((i, j, at(i, j) as f32, at(j, i) as f32))
        });
        if let Some((i, j, lower, upper)) = uneven {
            let message = format!(
                "`{}` reads only the lower triangle, but the matrix is not symmetric: it has {lower:?} at [{row}={i}, \
                 {column}={j}] and {upper:?} at [{row}={j}, {column}={i}]; look for a product that lacks a transpose, or \
                 pass `(m + m.swap({row}, {column})) / 2.0`",
                self.op
            );
            with(|session, line| session.find(FindingKind::AsymmetricMatrix, line, message));
        }
    }
}

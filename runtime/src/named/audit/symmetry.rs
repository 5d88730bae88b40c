//! Matrices that are taken to be symmetric, and are not.

use super::FindingKind;
use super::session::{is_open, with};
use crate::DType;
use crate::named::Named;
use shapewise_kernels::Dims;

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
        let slack = match self.raw.dtype() {
            DType::F64 => 1e-6,
            DType::F32 => 1e-3,
            _ => 5e-2,
        };
        let len = self.raw.dims()[both[0]];
        let uneven = elements.chunks(len * len).find_map(|matrix| {
            let at = |row: usize, column: usize| matrix[row * len + column];
            let mut pairs = (0..len).flat_map(|row| (0..row).map(move |column| (row, column)));
            let (i, j) = pairs
                .find(|&(i, j)| (at(i, j) - at(j, i)).abs() > slack * (at(i, i) * at(j, j)).abs().sqrt())?;
            Some((i, j, at(i, j) as f32, at(j, i) as f32))
        });
        if let Some((i, j, lower, upper)) = uneven {
            let [row, column] = both.map(|at| self.axes[at]);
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

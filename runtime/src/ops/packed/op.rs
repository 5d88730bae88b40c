//! Products with a packed matrix, by position.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use crate::fuse::Expr;
use shapewise_kernels::{self as kernels, Array, DType, Dims, PackedMatrix, Packing, Result, Scalar};

/// A matrix of weights: an ordinary value of rank 2, or the panels of a packed one.
///
/// Panels have the identity of a frozen parameter, by which a module knows that two layers share them.
#[derive(Clone)]
pub struct Matrix {
    pub raw: Raw,
    /// Rows and columns. Panels do not tell how many of their rows count.
    pub sizes: [usize; 2],
}

impl Matrix {
    pub fn plain(raw: Raw) -> Self {
        Self { sizes: [raw.dims()[0], raw.dims()[1]], raw }
    }

    pub fn of_panels(panels: Array, sizes: [usize; 2]) -> Self {
        let mut raw = Raw::from(panels).requires_grad();
        raw.set_frozen(true);
        Self { raw, sizes }
    }

    pub fn pack(weights: &Array, packing: Packing) -> Result<Self> {
        Ok(Self::of_panels(kernels::pack(weights, packing)?, [weights.dims()[0], weights.dims()[1]]))
    }

    #[inline]
    pub fn packed(&self) -> Option<PackedMatrix<'_>> {
        PackedMatrix::new(&self.raw.array, self.sizes)
    }

    pub fn packing(&self) -> Option<Packing> {
        self.packed().map(PackedMatrix::packing)
    }

    /// The matrix itself, or if it is packed, its values in `f32`.
    pub fn unpacked(&self) -> Result<Raw> {
        let Some(packed) = self.packed() else { return Ok(self.raw.clone()) };
        let place = self.raw.place();
        if self.sizes.contains(&0) {
            return Array::full(&self.sizes, Scalar::Int(0), DType::F32, place).map(Raw::from);
        }
        kernels::trusting_indices(place, || packed.take(&Array::iota(self.sizes[0], place)?)).map(Raw::from)
    }
}

impl Raw {
    /// Contracts the axis `at` with the columns of a packed matrix. Its rows are the result's last axis.
    pub fn times_packed(&self, at: usize, weights: &Matrix) -> Result<Raw> {
        let (x, [rows, columns]) = (self.move_axis(at, self.rank() - 1), weights.sizes);
        let mut dims: Dims = x.shape();
        let count = dims[..x.rank() - 1].iter().fold(1, |count: usize, &len| count.saturating_mul(len));
        dims[x.rank() - 1] = rows;
        let x = x.reshape(&[count, columns])?;
        let packed = weights.packed().expect("the matrix is packed");
        let y = match x.rounds_to() {
            Some(DType::BF16) if packed.packing() == Packing::BF16 => {
                packed.product(&x.rounded(DType::BF16)?)?
            }
            _ => packed.product(&x.array)?,
        };
        let y = if x.is_tracked() {
            record(
                Product { panels: weights.raw.array.clone(), sizes: weights.sizes, is_transposed: false },
                &[x],
                y,
            )
        } else {
            y.into()
        };
        y.reshape(&dims)
    }
}

/// A matrix of `f32` times the transpose of the weights, or times the weights. Each is the other's adjoint.
///
/// These round nothing, and expand the weights a piece at a time.
#[derive(Clone)]
struct Product {
    panels: Array,
    sizes: [usize; 2],
    is_transposed: bool,
}

impl Product {
    fn apply(self, x: &Raw) -> Result<Raw> {
        let weights = PackedMatrix::new(&self.panels, self.sizes).expect("the matrix is packed");
        let dims = [x.dims()[0], self.sizes[usize::from(self.is_transposed)]];
        let (mut y, values) =
            (Raw::from(Array::full(&dims, Scalar::Int(0), DType::F32, x.place())?), x.detach());
        for rows in weights.pieces() {
            let (piece, whole) = (Raw::from(weights.expand(rows.clone())?), *y.array.layout());
            let (share, region) = match self.is_transposed {
                true => (values.slice(1, rows.start, rows.len(), 1).matmul(&piece)?, whole),
                false => (values.matmul(&piece.transposed())?, whole.slice(1, rows.start, rows.len(), 1)),
            };
            y.write(&region, Some(kernels::Binary::Add), Expr::leaf(&share))?;
        }
        Ok(record(self, &[x], y.into_array()))
    }
}

impl Op for Product {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add_with(0, || Self { is_transposed: !self.is_transposed, ..self.clone() }.apply(&upstream))
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        self.clone().apply(&tangents.or_zeros(0)?)
    }
}

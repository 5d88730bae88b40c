//! Matrices. This file has linear systems and the functions of square matrices, and `rectangular` has the rest.

mod decompose;
mod determinant;
mod exponential;
mod named;
mod op;
mod pseudo_inverse;
mod rectangular;
pub(crate) mod rules;

use crate::autograd::Raw;
use crate::shape::axis::Axes;
use crate::shape::rules::{NamesAxis, NamesAxisToMix};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Float, SameElement};
use crate::tensor::rules::ReducesSquare;
use crate::{Placement, Result, Shape, Tensor};
use rules::{FactorsAlong, InvertsAxes, SolvesFor};
use shapewise_kernels::{Decomposition, MatrixHalf};

/// The triangle of a matrix that [`solve_triangular`](Tensor::solve_triangular) reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Triangular(MatrixHalf);

impl Triangular {
    /// The diagonal, and where the row is greater than the column.
    pub const fn lower() -> Self {
        Self(MatrixHalf { is_lower: true, is_unit: false })
    }

    /// The diagonal, and where the row is less than the column.
    pub const fn upper() -> Self {
        Self(MatrixHalf { is_lower: false, is_unit: false })
    }

    /// The diagonal counts as ones, and is not read.
    #[doc(alias = "unitriangular")]
    pub const fn unit_diagonal(self) -> Self {
        Self(MatrixHalf { is_unit: true, ..self.0 })
    }
}

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The `x` for which `self.dot(x, column)` is `b`, by elimination with pivoting.
    ///
    /// `b` has `row` and this tensor's other axes, which are batch axes, and any more of its own. The result is like
    /// `b`, with `column` in place of `row`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Equation = 2, Unknown = 2 }
    /// let a = tensor!([Equation, Unknown] = [[1.0, 1.0], [1.0, -1.0]]);
    /// let x: Tensor![Unknown] = tensor!(a.solve([Equation] = [5.0, 1.0], Equation, Unknown))?;
    /// assert_eq!(x.to_vec(), [3.0, 2.0]);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a matrix is singular. The message gives the position of the first such in the batch.
    #[track_caller]
    pub fn solve<R: Shape, A, Column, Batch, Out: Shape, At, RightAt>(
        &self,
        b: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
    ) -> Result<Tensor<Out, E, D>>
    where
        Self: ReducesSquare<A, Column, Batch, At> + SolvesFor<R, Column, Batch, Out, At, RightAt>,
    {
        let a = self.named("solve");
        let both = a.square(Axes::of((row, column)));
        a.if_regular(both, a.solve(b.named(a.op), both, Raw::solve))
    }

    /// As [`solve`](Self::solve), by substitution in one triangle of the matrix. The other triangle is not read.
    ///
    /// To solve with the transpose, exchange `row` and `column` and name the other triangle.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// use shapewise::Triangular;
    /// axes! { Equation = 2, Unknown = 2 }
    /// let l = tensor!([Equation, Unknown] = [[2.0, 0.0], [1.0, 3.0]]);
    /// let b = tensor!([Equation] = [4.0, 5.0]);
    /// let x: Tensor![Unknown] = tensor!(l.solve_triangular(b, Equation, Unknown, Triangular::lower()))?;
    /// assert_eq!(x.to_vec(), [2.0, 1.0]);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a diagonal that is read holds a 0.
    #[doc(alias = "triangular_solve", alias = "trsm")]
    #[track_caller]
    pub fn solve_triangular<R: Shape, A, Column, Batch, Out: Shape, At, RightAt>(
        &self,
        b: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
        triangle: Triangular,
    ) -> Result<Tensor<Out, E, D>>
    where
        Self: ReducesSquare<A, Column, Batch, At> + SolvesFor<R, Column, Batch, Out, At, RightAt>,
    {
        let a = self.named("solve_triangular");
        let both = a.square(Axes::of((row, column)));
        a.if_regular(both, a.solve(b.named(a.op), both, |a, b| a.solve_regular_triangle(b, triangle.0)))
    }

    /// The inverse, in which `row` and `column` have changed places. Other axes are batch axes.
    ///
    /// To multiply by it only once, [`solve`](Self::solve) is quicker and more accurate.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { World = 2, Body = 2 }
    /// let to_world = tensor!([World, Body] = [[2.0, 1.0], [0.0, 1.0]]);
    /// let to_body: Tensor![Body, World] = to_world.inverse(World, Body)?;
    /// assert_eq!(to_body.to_vec(), [0.5, -0.5, 0.0, 1.0]);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a matrix is singular, as for `solve`. [`pinv`](Self::pinv) takes any matrix.
    #[doc(alias = "inv")]
    #[track_caller]
    pub fn inverse<A, Column, Batch, Out: Shape, At, OutAt>(
        &self,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
    ) -> Result<Tensor<Out, E, D>>
    where
        Self: ReducesSquare<A, Column, Batch, At> + InvertsAxes<Column, Out, At, OutAt>,
    {
        let a = self.named("inverse");
        let both = a.square(Axes::of((row, column)));
        a.if_regular(both, a.map_matrices(both, Raw::inverse))
    }

    /// The determinant. Other axes are batch axes.
    ///
    /// Its gradient is the matrix of cofactors, which a singular matrix has too. Higher derivatives at a singular
    /// matrix are finite for up to 12 rows.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Row = 2, Col = 2 }
    /// let m = tensor!([B, Row, Col] = [[[2.0, 1.0], [0.0, 3.0]], [[1.0, 2.0], [2.0, 4.0]]]);
    /// let volumes: Tensor![B] = m.det(Row, Col);
    /// assert_eq!(volumes.to_vec(), [6.0, 0.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If two run-time axes differ in size.
    #[doc(alias = "determinant")]
    #[track_caller]
    pub fn det<A, Column, Out: Shape, At>(
        &self,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: ReducesSquare<A, Column, Out, At>,
    {
        let a = self.named("det");
        let matrices = a.matrices(a.square(Axes::of((row, column))));
        a.computes(matrices.and_then(|matrices| matrices.det()?.cast(E::DTYPE)))
    }

    /// The sign of the determinant, and the natural logarithm of its size, which fits where [`det`](Self::det) would
    /// overflow. A singular matrix gives 0 and `-inf`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N = 2 }
    /// let m = tensor!([N, Twin<N>] = [[0.0, 1e30], [1e30, 0.0]]);
    /// let (sign, log): (Tensor![], Tensor![]) = m.slogdet(N, Twin::<N>);
    /// assert_eq!(sign.item(), -1.0);
    /// assert!((log.item() - 60.0 * 10f32.ln()).abs() < 1e-4);
    /// ```
    ///
    /// # Panics
    ///
    /// If two run-time axes differ in size.
    #[doc(alias = "logdet")]
    #[track_caller]
    pub fn slogdet<A, Column, Out: Shape, At>(
        &self,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
    ) -> (Tensor<Out, E, D>, Tensor<Out, E, D>)
    where
        Self: ReducesSquare<A, Column, Out, At>,
    {
        let a = self.named("slogdet");
        let matrices = a.matrices(a.square(Axes::of((row, column))));
        let [sign, log] = a.check(matrices.and_then(|matrices| matrices.slogdet()));
        (a.computes(sign.cast(E::DTYPE)), a.computes(log.cast(E::DTYPE)))
    }

    /// The exponential of a matrix, `I + m + m²/2 + ..`, which takes `x` through one unit of time under `x' = m x`.
    /// Other axes are batch axes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Next = 2, State = 2 }
    /// let coasting = tensor!([Next, State] = [[0.0, 0.5], [0.0, 0.0]]);
    /// let step: Tensor![Next, State] = coasting.matrix_exp(Next, State);
    /// assert_eq!(step.to_vec(), [1.0, 0.5, 0.0, 1.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If two run-time axes differ in size.
    #[doc(alias = "expm")]
    #[track_caller]
    pub fn matrix_exp<A, Column, Batch, At>(&self, row: A, column: impl NamesAxisToMix<Column, At>) -> Self
    where
        Self: ReducesSquare<A, Column, Batch, At>,
    {
        let a = self.named("matrix_exp");
        a.computes(a.map_matrices(a.square(Axes::of((row, column))), Raw::matrix_exp))
    }

    /// The eigenvalues of a symmetric matrix in ascending order, and its eigenvectors, which have `new` in place of
    /// `column`. Other axes are batch axes.
    ///
    /// Only the lower triangle is read, and the gradient is symmetric. Signs, equal values and elements that are not
    /// finite are treated as in [`svd`](Self::svd).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Xy = 2, Which = 2 }
    /// let stiffness = tensor!([Xy, Twin<Xy>] = [[2.0, 1.0], [1.0, 2.0]]);
    /// let (values, vectors): (Tensor![Which], Tensor![Xy, Which]) = stiffness.eigh(Xy, Twin::<Xy>, Which);
    /// assert_eq!(values.to_vec(), [1.0, 3.0]);
    /// assert_close!(tensor!((vectors * values).dot(vectors.twin(Xy), Which)), stiffness);
    /// ```
    ///
    /// # Panics
    ///
    /// If the three axes are not of one size. A run-time axis `new` gets that size.
    #[doc(alias = "symeig", alias = "eigenvectors")]
    #[track_caller]
    pub fn eigh<A, Column, New, Batch, Vectors: Shape, Values: Shape, Right, At, OutAt>(
        &self,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
        new: impl NamesAxis<New, Column>,
    ) -> (Tensor<Values, E, D>, Tensor<Vectors, E, D>)
    where
        Self: ReducesSquare<A, Column, Batch, At>
            + FactorsAlong<New, Column, Vectors, Values, Right, At, OutAt>,
    {
        let a = self.named("eigh");
        let [vectors, values] = a.decompose(Axes::of((row, column)), Axes::of(new), Decomposition::Eigh);
        (a.gives(values), a.gives(vectors))
    }

    /// The eigenvalues of [`eigh`](Self::eigh) alone, which take less time.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Xy = 2, Which }
    /// let stiffness = tensor!([Xy, Twin<Xy>] = [[2.0, 1.0], [1.0, 2.0]]);
    /// let values: Tensor![Which] = stiffness.eigvalsh(Xy, Twin::<Xy>, Which);
    /// assert_eq!(values.to_vec(), [1.0, 3.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// As `eigh` does.
    #[doc(alias = "eigenvalues")]
    #[track_caller]
    pub fn eigvalsh<A, Column, New, Batch, Left, Values: Shape, Right, At, OutAt>(
        &self,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
        new: impl NamesAxis<New, Column>,
    ) -> Tensor<Values, E, D>
    where
        Self: ReducesSquare<A, Column, Batch, At> + FactorsAlong<New, Column, Left, Values, Right, At, OutAt>,
    {
        let a = self.named("eigvalsh");
        let [values] = a.decompose(Axes::of((row, column)), Axes::of(new), Decomposition::Eigenvalues);
        a.gives(values)
    }

    /// The lower triangle `l` of a symmetric matrix, for which `l · lᵀ` is the matrix. Other axes are batch axes.
    ///
    /// Only the lower triangle is read. The gradient is symmetric, as in PyTorch.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N = 2 }
    /// let covariance = tensor!([N, Twin<N>] = [[4.0, 2.0], [2.0, 10.0]]);
    /// let l: Tensor![N, Twin<N>] = covariance.cholesky(N, Twin::<N>)?;
    /// assert_eq!(l.to_vec(), [2.0, 0.0, 1.0, 3.0]);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a matrix is not positive definite. The message gives the position of the first such in the batch.
    #[track_caller]
    pub fn cholesky<A, Column, Batch, At>(
        &self,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
    ) -> Result<Self>
    where
        Self: ReducesSquare<A, Column, Batch, At>,
    {
        let a = self.named("cholesky");
        let both = a.square(Axes::of((row, column)));
        a.expects_symmetry(both);
        a.if_regular(both, a.raw.at_the_end(&both, Raw::cholesky))
    }
}

//! Square matrices: solving and factorising.

mod named;
mod op;
pub(crate) mod rules;

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::axis::Axes;
use crate::shape::rules::NamesAxisToMix;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Float, SameElement};
use crate::tensor::rules::ReducesSquare;
use crate::{Error, ErrorKind, Placement, Result, Shape, Tensor};
use rules::SolvesFor;
use shapewise_kernels as kernels;

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The `x` for which `self.dot(x, column)` is `b`, by elimination with pivoting.
    ///
    /// `b` has `row` and this tensor's other axes, which are batch axes, and any more of its own. The result is like
    /// `b`, with `column` in place of `row`. There is no inverse: solve for what it would multiply.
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
    /// If a matrix is singular.
    #[doc(alias = "inverse", alias = "inv")]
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
        a.if_regular(a.solve(b.named(a.op), Axes::of((row, column))))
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
    /// If a matrix is not positive definite.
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
        a.if_regular(a.raw.at_the_end(&both, Raw::cholesky))
    }
}

impl Named<'_> {
    /// A matrix's values are data, so a caller may want to recover from bad ones. Other failures panic as usual.
    #[track_caller]
    fn if_regular<S: Shape, E, D>(self, result: kernels::Result<Raw>) -> Result<Tensor<S, E, D>> {
        if let Err(cause @ (kernels::Error::Singular | kernels::Error::NotPositiveDefinite)) = &result {
            return Err(Error::new(
                ErrorKind::Value,
                format!("`{}`: {cause}, in a tensor of shape {}", self.op, self.sizes()),
            ));
        }
        Ok(self.computes(result))
    }
}

//! The methods for matrices of any two sizes.

use super::rules::{FactorsAlong, HasMatrix, InvertsAxes, SolvesFor};
use crate::autograd::Raw;
use crate::shape::axis::Axes;
use crate::shape::rules::{NamesAxis, NamesAxisToMix};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Float, SameElement};
use crate::{Placement, Shape, Tensor};
use shapewise_kernels::Decomposition;

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The factors `q`, with orthonormal columns, and `r`, an upper triangle, for which `q.dot(r, new)` is the matrix.
    /// Other axes are batch axes.
    ///
    /// The diagonal of `r` is never negative, which makes the factors of a matrix of full rank unique; PyTorch's signs
    /// may differ. The gradient needs that diagonal to be free of zeros. A matrix with an element that is not finite
    /// has factors that are all NaN.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Xyz = 3, Edge = 2, Basis = 2 }
    /// let edges = tensor!([Xyz, Edge] = [[3.0, 3.0], [4.0, 4.0], [0.0, 2.0]]);
    /// let (q, r): (Tensor![Xyz, Basis], Tensor![Basis, Edge]) = edges.qr(Xyz, Edge, Basis);
    /// assert_close!(r, tensor!([Basis, Edge] = [[5.0, 5.0], [0.0, 2.0]]));
    /// assert_close!(tensor!(q.dot(r, Basis)), edges);
    /// ```
    ///
    /// # Panics
    ///
    /// If `new` has a size other than the lesser of the matrix's two. A run-time axis gets that size.
    #[track_caller]
    pub fn qr<A, Column, New, Batch, Left: Shape, Values, Right: Shape, At, OutAt>(
        &self,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
        new: impl NamesAxis<New, Column>,
    ) -> (Tensor<Left, E, D>, Tensor<Right, E, D>)
    where
        Self: HasMatrix<A, Column, Batch, At> + FactorsAlong<New, Column, Left, Values, Right, At, OutAt>,
    {
        let a = self.named("qr");
        let [q, r] = a.decompose(Axes::of((row, column)), Axes::of(new), Decomposition::Qr);
        (a.gives(q), a.gives(r))
    }

    /// The singular value decomposition `(u, s, v)`, for which `(u * s).dot(v, new)` is the matrix. The values `s`
    /// descend, and the vectors on either side are orthonormal. Other axes are batch axes.
    ///
    /// In each vector of `u`, the largest entry is positive, or the first of those within 0.1% of it. Vectors whose
    /// values are equal are any basis of their space, and the gradient leaves out their turning within it, where
    /// PyTorch's is not finite. So `u.dot(v, new)`, the nearest orthogonal matrix, has its true gradient at a rotation.
    /// Values count as equal within 16 roundings of the largest. If the matrix is not square, the gradient also leaves
    /// out how the longer vector of a value of exactly 0 turns. A matrix with an element that is not finite has
    /// factors that are all NaN.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Xy = 2, Joint = 3, K = 2 }
    /// let slopes = tensor!([Xy, Joint] = [[0.0, 1.0, 0.0], [3.0, 0.0, 4.0]]);
    /// let (u, s, v): (Tensor![Xy, K], Tensor![K], Tensor![K, Joint]) = slopes.svd(Xy, Joint, K);
    /// assert_eq!(s.to_vec(), [5.0, 1.0]);
    /// assert_close!(tensor!((u * s).dot(v, K)), slopes);
    /// ```
    ///
    /// # Panics
    ///
    /// If `new` has a size other than the lesser of the matrix's two. A run-time axis gets that size.
    #[allow(clippy::type_complexity, reason = "an alias would hide the three shapes")]
    #[track_caller]
    pub fn svd<A, Column, New, Batch, Left: Shape, Values: Shape, Right: Shape, At, OutAt>(
        &self,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
        new: impl NamesAxis<New, Column>,
    ) -> (Tensor<Left, E, D>, Tensor<Values, E, D>, Tensor<Right, E, D>)
    where
        Self: HasMatrix<A, Column, Batch, At> + FactorsAlong<New, Column, Left, Values, Right, At, OutAt>,
    {
        let a = self.named("svd");
        let [u, s, v] = a.decompose(Axes::of((row, column)), Axes::of(new), Decomposition::Svd);
        (a.gives(u), a.gives(s), a.gives(v))
    }

    /// The singular values of [`svd`](Self::svd) alone, which take less time.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Xy = 2, Joint = 3, K }
    /// let slopes = tensor!([Xy, Joint] = [[0.0, 1.0, 0.0], [3.0, 0.0, 4.0]]);
    /// let s: Tensor![K] = slopes.svdvals(Xy, Joint, K);
    /// assert_eq!(s.to_vec(), [5.0, 1.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// As `svd` does.
    #[doc(alias = "singular_values", alias = "matrix_rank", alias = "cond")]
    #[track_caller]
    pub fn svdvals<A, Column, New, Batch, Left, Values: Shape, Right, At, OutAt>(
        &self,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
        new: impl NamesAxis<New, Column>,
    ) -> Tensor<Values, E, D>
    where
        Self: HasMatrix<A, Column, Batch, At> + FactorsAlong<New, Column, Left, Values, Right, At, OutAt>,
    {
        let a = self.named("svdvals");
        let [s] = a.decompose(Axes::of((row, column)), Axes::of(new), Decomposition::SingularValues);
        a.gives(s)
    }

    /// The Moore-Penrose pseudo-inverse, in which `row` and `column` have changed places. Other axes are batch axes.
    ///
    /// A singular value counts as 0 unless it is more than the largest times the type's epsilon times the greater
    /// size. Half precision has the epsilon of `f32`. The gradient is the one at a constant rank.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Xy = 2, Joint = 3 }
    /// let slopes = tensor!([Xy, Joint] = [[1.0, 1.0, 0.0], [0.0, 0.0, 0.0]]);
    /// let back: Tensor![Joint, Xy] = slopes.pinv(Xy, Joint);
    /// assert_close!(back, tensor!([Joint, Xy] = [[0.5, 0.0], [0.5, 0.0], [0.0, 0.0]]));
    /// ```
    #[doc(alias = "pinverse", alias = "pseudo_inverse")]
    #[track_caller]
    pub fn pinv<A, Column, Batch, Out: Shape, At, OutAt>(
        &self,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: HasMatrix<A, Column, Batch, At> + InvertsAxes<Column, Out, At, OutAt>,
    {
        let a = self.named("pinv");
        a.computes(a.map_matrices(a.rectangle(Axes::of((row, column))), |matrices| matrices.pinv(None)))
    }

    /// As [`pinv`](Self::pinv), but a singular value counts as 0 unless it is more than `rtol` times the largest. As in
    /// PyTorch, the gradient takes the values that are dropped for true zeros.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Xy = 2, Joint = 2 }
    /// let nearly_straight = tensor!([Xy, Joint] = [[2.0, 0.0], [0.0, 0.001]]);
    /// let back: Tensor![Joint, Xy] = nearly_straight.truncated_pinv(Xy, Joint, 0.01);
    /// assert_eq!(back.to_vec(), [0.5, 0.0, 0.0, 0.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If `rtol` is negative or not finite.
    #[doc(alias = "rcond", alias = "rtol")]
    #[track_caller]
    pub fn truncated_pinv<A, Column, Batch, Out: Shape, At, OutAt>(
        &self,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
        rtol: f64,
    ) -> Tensor<Out, E, D>
    where
        Self: HasMatrix<A, Column, Batch, At> + InvertsAxes<Column, Out, At, OutAt>,
    {
        let a = self.named("truncated_pinv");
        if !(0.0..f64::INFINITY).contains(&rtol) {
            a.fail(format_args!("`rtol` must be finite and 0 or more, not {rtol}"));
        }
        a.computes(a.map_matrices(a.rectangle(Axes::of((row, column))), |matrices| matrices.pinv(Some(rtol))))
    }

    /// The `x` that brings `self.dot(x, column)` closest to `b`, and of several such the shortest. The matrix may be
    /// tall or wide, and its rank is decided as in [`pinv`](Self::pinv).
    ///
    /// `b` and the result have the axes that they have in [`solve`](Self::solve).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Sample, Term = 2 }
    /// let terms = tensor!([Sample, Term] = [[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]]);
    /// let line: Tensor![Term] = tensor!(terms.lstsq([Sample] = [1.0, 0.0, 5.0], Sample, Term));
    /// assert_close!(line, tensor!([Term] = [0.0, 2.0]));
    /// ```
    ///
    /// # Panics
    ///
    /// If a run-time axis has another size in `b`.
    #[doc(alias = "least_squares")]
    #[track_caller]
    pub fn lstsq<R: Shape, A, Column, Batch, Out: Shape, At, RightAt>(
        &self,
        b: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        row: A,
        column: impl NamesAxisToMix<Column, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: HasMatrix<A, Column, Batch, At> + SolvesFor<R, Column, Batch, Out, At, RightAt>,
    {
        let a = self.named("lstsq");
        a.gives_across(a.check(a.solve(
            b.named(a.op),
            a.rectangle(Axes::of((row, column))),
            Raw::least_squares,
        )))
    }
}

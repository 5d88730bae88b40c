//! The triangles of matrices.

mod op;
pub(crate) mod rules;

use crate::ops::triangle::op::Triangle;
use crate::ops::triangle::rules::HasTwoAxes;
use crate::shape::axis::Axes;
use crate::shape::rules::NamesAxis;
use crate::{Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Keeps the elements on and below a diagonal of two axes, and puts 0 in place of the others, even of a NaN.
    /// The diagonal is where the position on `column` is that on `row` plus `offset`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 3 }
    /// let kept: Tensor![Row, Col] = ones((Row, Col)).tril(Row, Col, 0);
    /// assert_eq!(kept.to_vec(), [1.0, 0.0, 0.0, 1.0, 1.0, 0.0]);
    /// assert_eq!(kept.tril(Row, Col, -1).to_vec(), [0.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    /// ```
    #[track_caller]
    pub fn tril<A, Column, At>(&self, row: A, column: impl NamesAxis<Column, At>, offset: isize) -> Self
    where
        Self: HasTwoAxes<A, Column, At>,
    {
        let x = self.named("tril");
        let axes = [x.position(Axes::of(row)), x.position(Axes::of(column))];
        x.computes(Triangle { axes, offset, lower: true }.of(x.raw))
    }

    /// Keeps the elements on and above a diagonal of two axes, and puts 0 in place of the others, even of a NaN.
    /// The diagonal is where the position on `column` is that on `row` plus `offset`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 3 }
    /// let kept: Tensor![Row, Col] = ones((Row, Col)).triu(Row, Col, 0);
    /// assert_eq!(kept.to_vec(), [1.0, 1.0, 1.0, 0.0, 1.0, 1.0]);
    /// assert_eq!(kept.triu(Row, Col, 1).to_vec(), [0.0, 1.0, 1.0, 0.0, 0.0, 1.0]);
    /// ```
    #[track_caller]
    pub fn triu<A, Column, At>(&self, row: A, column: impl NamesAxis<Column, At>, offset: isize) -> Self
    where
        Self: HasTwoAxes<A, Column, At>,
    {
        let x = self.named("triu");
        let axes = [x.position(Axes::of(row)), x.position(Axes::of(column))];
        x.computes(Triangle { axes, offset, lower: false }.of(x.raw))
    }
}

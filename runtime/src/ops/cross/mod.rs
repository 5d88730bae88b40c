//! The cross product.

mod op;

use crate::named::Named;
use crate::shape::After;
use crate::shape::axis::Axes;
use crate::shape::rules::{Becomes, ByRank, Covers, Has, HasShape, NoStretch, Settled, sealed};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Arithmetic, SameElement};
use crate::tensor::rules::MixesAxis;
use crate::{AxisNames, Placement, Shape, Tensor};

impl<S: Shape, E: Arithmetic, D: Placement> Tensor<S, E, D> {
    /// The cross product of vectors along an axis of size 3, which both operands have.
    ///
    /// As in arithmetic, one operand must have every axis of the other, and the result has its axes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Point, Xyz = 3 }
    /// let spin = tensor!([Xyz] = [0.0, 0.0, 2.0]);
    /// let places = tensor!([Point, Xyz] = [[1.0, 0.0, 0.0], [0.0, 1.0, 5.0]]);
    /// let velocities: Tensor![Point, Xyz] = tensor!(spin.cross(places, Xyz));
    /// assert_eq!(velocities.to_vec(), [0.0, 2.0, 0.0, -2.0, 0.0, 0.0]);
    /// ```
    ///
    /// An axis that is declared with another size does not compile. Outside the macro, only `cargo build` finds that:
    ///
    /// ```compile_fail,E0080
    /// # use shapewise::prelude::*;
    /// axes! { Xy = 2 }
    /// let area = ones(Xy).cross(&ones(Xy), Xy);
    /// ```
    ///
    /// # Panics
    ///
    /// If a run-time axis is not of size 3, or another differs in size between the operands.
    #[track_caller]
    pub fn cross<R: Shape, A, Out: Shape, At, OtherAt>(
        &self,
        other: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        axis: A,
    ) -> Tensor<Out, E, D>
    where
        Self: MixesAxis<A, At> + CrossesWith<R, Out, At, OtherAt>,
    {
        const {
            let size = <A as AxisNames>::NamedShape::AXES[0].fixed;
            assert!(matches!(size, None | Some(3)), "`cross` needs an axis of size 3");
        }
        let (x, y) = (self.named("cross"), other.named("cross"));
        let whole = if R::RANK > S::RANK { y } else { x };
        let [left, right] = [self.chain(), other.chain()];
        let at = x.vectors(y, whole, Axes::of(axis));
        let left = x.check(left.spread(x.op, whole.sizes(), x.raw.place()).eval());
        let right = x.check(right.spread(x.op, whole.sizes(), x.raw.place()).eval());
        x.gives_across(x.check(left.cross(&right, at)))
    }
}

impl Named<'_> {
    /// The position in `whole`, which is one of the operands, of an axis that must have size 3.
    #[track_caller]
    fn vectors(self, other: Named<'_>, whole: Named<'_>, axis: Axes) -> usize {
        self.meet(other, shapewise_kernels::AxisSet::EMPTY);
        let at = whole.position(axis);
        if whole.raw.dims()[at] != 3 {
            self.fail(format_args!(
                "axis `{}` must have size 3, but the tensor is {}",
                whole.axes[at],
                whole.sizes()
            ));
        }
        at
    }
}

/// The shape `R` has the axis of the vectors too. `Out` is whichever of the two shapes has every axis of the other.
pub trait CrossesWith<R, Out, Earlier, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, R, Out, Earlier, Name, Found, Big, Small, Extra, I, J>
    CrossesWith<R, Out, Earlier, (Big, Small, Extra, I, J)> for T
where
    Earlier: Settled<Named = Name, Found = Found>,
    After<Found, R>: Has<Name, I>,
    After<I, S>: ByRank<R, Big, Small>,
    Big: Covers<Small, Extra, J>,
    Extra: NoStretch<Big, Small>,
    After<Extra, Big>: Becomes<Out>,
{
    sealed!(impl);
}

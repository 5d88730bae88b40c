//! What the rules that signatures show have in common.

use super::sizes::About;
use crate::shape::axis::{AxisName, AxisNames, Dim};

/// Only this crate can name it.
pub struct Seal;

/// An item that only this crate can write: `sealed!()` declares it in a trait, and `sealed!(impl)` gives it.
macro_rules! sealed {
    () => {
        #[doc(hidden)]
        const __SEAL: $crate::shape::rules::Seal;
    };
    (impl) => {
        const __SEAL: $crate::shape::rules::Seal = $crate::shape::rules::Seal;
    };
}
pub(crate) use sealed;

/// As a rule's supertrait, this tells the method's body that `A` names an axis.
pub trait TakesAxis<A>: About<A, It = A> + About<A, It: AxisName> {}
impl<T, A: AxisName> TakesAxis<A> for T {}

/// As [`TakesAxis`], for a list.
pub trait TakesAxes<L>: About<L, It = L> + About<L, It: AxisNames> {}
impl<T, L: AxisNames> TakesAxes<L> for T {}

/// An earlier check, as the checks of later arguments see it. Each type is known only once that much of it has passed.
pub trait Settled {
    /// The earlier argument is a name.
    type Named;
    /// The tensor has that axis.
    type Found;
}
/// There is no earlier check.
impl Settled for () {
    type Named = ();
    type Found = ();
}
/// The name that an earlier argument gave.
impl<A: Dim> Settled for A {
    type Named = A;
    type Found = A;
}
/// The positions that `Without` infers.
impl<I, J: Settled> Settled for (I, J) {
    type Named = ();
    type Found = J::Found;
}
/// The `At` of a rule.
impl<Named, Found, Own> Settled for (Named, Found, Own) {
    type Named = Named;
    type Found = Found;
}

/// A tensor, or a view or a chain that stands for one.
///
/// A rule is implemented for every such `T`. If its impl named `Tensor`, rustc would quote the impl in each error.
pub trait HasShape {
    type Shape;
}

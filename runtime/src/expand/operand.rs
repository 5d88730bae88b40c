//! What the second operand of an element-wise step must be.
//!
//! A tensor and a number break different rules, and each rule has its own message. So a step states all three, as
//! `E: MeetsElements<R::Element<E>> + MeetsNumber<R::Number>` and `R::Device: SameDevice<D>`, and each side passes the
//! ones that do not apply to it. One trait around them would add a line of plumbing to every error.
//!
//! The element type is `Self`, so that the checks wait until it is known. A method also waits for its arguments, with
//! `After`, or rustc would assume their element type and report the clash in its own words. It names their element
//! types and devices with parameters, since a projection draws a long note. With two arguments each check waits for
//! both: if both are wrong, the errors are then equal, and rustc shows one.

use super::lazy::{Lazy, Plain};
use crate::named::Chain;
use crate::ops::elementwise::power::{Usual, Whole, WholeNumber};
use crate::shape::rules::{Decoy, Never};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Element, Float, Number};
use std::borrow::Borrow;

pub struct Exempt;

pub trait Side: Sized {
    /// A number answers `E`. That leaves `MeetsElements` one impl, from which `x * mask.cast()` is inferred.
    type Element<E>;
    type Number;
    type Device;
    /// The operand as a chain. `constant` makes one of a number.
    fn into_chain(self, constant: impl FnOnce(&Self::Number) -> Chain) -> Chain;

    fn beside<E: MeetsNumber<Self::Number, K>, K>(self, like: &Chain) -> Chain {
        self.into_chain(|number| E::constant(number, like))
    }
}

impl<S, F, G> Side for Lazy<S, F, G> {
    type Element<E> = F;
    type Number = Exempt;
    type Device = G;
    fn into_chain(self, _: impl FnOnce(&Exempt) -> Chain) -> Chain {
        self.chain()
    }
}

impl<N, H: Borrow<N>> Side for Plain<N, H> {
    type Element<E> = E;
    type Number = N;
    type Device = Exempt;
    fn into_chain(self, constant: impl FnOnce(&N) -> Chain) -> Chain {
        constant(self.0.borrow())
    }
}

#[diagnostic::do_not_recommend]
impl<D> SameDevice<D> for Exempt {}

/// `Out` is the element type of a choice between `Self` and `No`: a tensor's, or else that of the kind of number.
#[diagnostic::on_unimplemented(
    message = "`if_else` chooses between tensors, floats, `i64` integers or `bool`s",
    label = "this value is none of those",
    note = "convert a number with `as f32` or `as i64`",
    note = "error index: number-type"
)]
pub trait Chooses<No, Out> {}
#[diagnostic::do_not_recommend]
impl<S, E, D, No> Chooses<No, E> for Lazy<S, E, D> {}
#[diagnostic::do_not_recommend]
impl<N, H, S, E, D> Chooses<Lazy<S, E, D>, E> for Plain<N, H> {}

macro_rules! choices {
    ($($element:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<N: Number<$element>, H, M, J> Chooses<Plain<M, J>, $element> for Plain<N, H> {}
    )*};
}
choices!(f32 i64 bool);

/// `Out` is `Self`, but stays unknown if the two differ, so that no second error follows from picking one.
#[diagnostic::on_unimplemented(
    message = "element types differ: `{Self}` and `{F}`",
    label = "`{Self}` meets `{F}` here",
    note = "convert one side, as in `.cast::<{Self}>()`",
    note = "error index: element-mismatch"
)]
pub trait MeetsElements<F, Out = Self> {}
#[diagnostic::do_not_recommend]
impl<E: Element> MeetsElements<E> for E {}

#[diagnostic::on_unimplemented(
    message = "a value of type `{N}` cannot meet `{Self}` elements",
    label = "expected a tensor, or a number that can be `{Self}`",
    note = "write floats as `2.0` and integers as `2`, convert a number with `as {Self}`, or `cast` the tensor",
    note = "error index: number-type"
)]
pub trait MeetsNumber<N, Checked = Self> {
    fn constant(number: &N, like: &Chain) -> Chain;
}
#[diagnostic::do_not_recommend]
impl<E: Element, N: Number<E>> MeetsNumber<N> for E {
    fn constant(number: &N, like: &Chain) -> Chain {
        like.number(number.widen(), E::DTYPE)
    }
}
#[diagnostic::do_not_recommend]
impl<E> MeetsNumber<Exempt> for E {
    fn constant(_: &Exempt, _: &Chain) -> Chain {
        unreachable!("a tensor is no number")
    }
}
#[diagnostic::do_not_recommend]
impl<E: Never, N> MeetsNumber<N, (Decoy, E)> for E {
    fn constant(_: &N, _: &Chain) -> Chain {
        unreachable!("nothing implements `Never`")
    }
}

/// [`MeetsNumber`], or floats beside a whole number. The compiler infers which `Kind` of exponent it is.
#[diagnostic::on_unimplemented(
    message = "a value of type `{N}` cannot meet `{Self}` elements",
    label = "expected a tensor, or a number that can be `{Self}`",
    note = "only floats have fractional powers: convert them with `.cast::<f32>()`, or the exponent with `as {Self}`",
    note = "error index: number-type"
)]
pub trait MeetsExponent<N, Checked, Kind> {
    fn exponent(number: &N, base: &Chain) -> Chain;
}
#[diagnostic::do_not_recommend]
impl<E: MeetsNumber<N, Checked>, N, Checked> MeetsExponent<N, Checked, Usual> for E {
    fn exponent(number: &N, base: &Chain) -> Chain {
        E::constant(number, base)
    }
}
#[diagnostic::do_not_recommend]
impl<E: Float, N: WholeNumber> MeetsExponent<N, E, Whole> for E {
    fn exponent(number: &N, base: &Chain) -> Chain {
        number.beside::<E>(base)
    }
}

//! Powers, whose exponent may be a whole number whatever the elements are.

use super::operators::Operand;
use crate::named::Chain;
use crate::{Float, Shape};
use shapewise_kernels::Scalar;

/// An integer of any type, or a reference to one.
pub trait WholeNumber: Copy {
    /// The number, beside a chain of floats.
    fn beside<E: Float>(self, like: &Chain) -> Chain;
}

macro_rules! whole_numbers {
    ($($integer:ty)*) => {$(
        impl WholeNumber for $integer {
            fn beside<E: Float>(self, like: &Chain) -> Chain {
                like.number(Scalar::Float(self as f64), E::DTYPE)
            }
        }
        impl WholeNumber for &$integer {
            fn beside<E: Float>(self, like: &Chain) -> Chain {
                (*self).beside::<E>(like)
            }
        }
    )*};
}
whole_numbers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

/// An exponent that any other element-wise function would take too.
pub enum Usual {}
/// A whole exponent of floats.
pub enum Whole {}

/// An [`Operand`], or a whole number if the elements are floats. The compiler infers which `Kind` it is.
#[diagnostic::on_unimplemented(
    message = "outside `tensor!`, a tensor with axes `{S}` and `{E}` elements cannot meet `{Self}`",
    label = "expected equal axes and elements on `{D}`, or a scalar",
    note = "if one has every axis of the other, put the expression in `tensor!` (but not in braces or other macros); if not, an axis is wrong; convert an element type with `.cast::<{E}>()`",
    note = "error index: outside-the-macro"
)]
pub trait Exponent<S, E, D, Out, Kind> {
    fn exponent(self, base: &Chain) -> Chain;
}
#[diagnostic::do_not_recommend]
impl<S, E, D, Out, R: Operand<S, E, D, Shape = Out>> Exponent<S, E, D, Out, Usual> for R {
    fn exponent(self, base: &Chain) -> Chain {
        self.__chain(base)
    }
}
#[diagnostic::do_not_recommend]
impl<S: Shape, E: Float, D, N: WholeNumber> Exponent<S, E, D, S, Whole> for N {
    fn exponent(self, base: &Chain) -> Chain {
        self.beside::<E>(base)
    }
}

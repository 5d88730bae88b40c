//! What the macros expand to. None of it is public API.
//!
//! A probe is a method call with several candidates. Resolution takes the first whose impl applies (by value, then
//! by `&`, then by `&mut`), which is the only way on stable Rust to act on a trait *not* holding.
#![allow(missing_docs, clippy::should_implement_trait, clippy::len_without_is_empty)]

mod aliases;
mod align;
mod elementwise;
pub mod habits;
mod lazy;
mod leaf;
mod lints;
mod operand;
mod operators;
mod reduce;
mod resizes;
mod union;
mod write;

pub use crate::shape::No;
pub use crate::shape::axis::{AxisInfo, Dim, HasLen, NoParts, One, ProductOf, SumOf};
pub use crate::shape::size::{Known, Plus, PushBit, RunTime, Size, Times, bit, difference, quotient};
pub use crate::tensor::close::assert_close;
pub use aliases::*;
pub use align::{Shapes, known, shape};
pub use lazy::{Lazy, Pending, Plain, Resumes, Settles, entries, plain};
pub use leaf::{AsTensor, Place, Route, temporary};
pub use lints::{
    distinct, gate, index_fits, inferable, literal_fits, parts_fit, pass, piece_fits, range_fits,
};
pub use operand::{Chooses, MeetsElements, MeetsNumber, Side};
pub use operators::{branch, condition, pair};
pub use resizes::{Padded, Picked, Shortened, Stepped, Windowed, resize_fits};
pub use shapewise_kernels::Binary;
pub use shapewise_macros::{axes, tensor, tensor_type};
pub use typenum::{B0, B1, UInt, UTerm};

/// What an expansion imports: this module under a name of its own, and the candidates of every probe.
pub mod scope {
    pub use super::Unmarked as _;
    pub use super::align::{
        ByName as _, Equal as _, InOrder as _, LeftScalar as _, PlainTarget as _, RightScalar as _,
    };
    pub use super::elementwise::{NoMapper as _, OwnMapper as _};
    pub use super::habits::Habits as _;
    pub use super::lazy::{AnnotatedNumber as _, AnnotatedOther as _, WrapPlain as _};
    pub use super::leaf::{
        AxesTemporary as _, CountPlace as _, FusedPlace as _, IteratorPlace as _, NumberFirst as _,
        OtherFirst as _, PlainPlace as _, PlainTemporary as _, TensorArgument as _, TensorPlace as _,
        TensorTemporary as _, UnitPlace as _, WithFloats as _, WithNumbers as _, WithoutFloats as _,
        WithoutNumbers as _,
    };
    pub use super::lints::{
        IfMiscount as _, IfOpen as _, IfPartsDiffer as _, IfPastEnd as _, IfPieceDiffers as _,
        IfRangePastEnd as _, IfShaped as _, IfTwice as _, Otherwise as _,
    };
    pub use super::resizes::IfResizeDiffers as _;
    pub use super::union::{Fresh as _, Shared as _};
    pub use super::write::TensorTarget as _;
    pub use crate::__private as __shapewise;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an axis",
    note = "declare axes with `axes!`; a generic one needs the bound `{Self}: Axis`"
)]
pub trait Nameable: Default {}
#[diagnostic::do_not_recommend]
impl<A: Default> Nameable for A {}

/// The value of an axis, which a generic parameter does not otherwise have.
#[inline]
pub fn axis<A: Nameable>() -> A {
    A::default()
}

/// Follows [`axis`]. An independent axis has an inherent method of this name, which gives its marked value.
pub trait Unmarked: Sized {
    #[inline]
    fn __shapewise_marked(self) -> Self {
        self
    }
}
impl<A> Unmarked for A {}

/// Gives generated code the user's span, which a bare block or parentheses could not have without drawing lints.
#[inline(always)]
pub fn value<T>(value: T) -> T {
    value
}

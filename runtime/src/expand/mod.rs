//! What the macros expand to. None of it is public API.
//!
//! A probe is a method call with several candidates. Resolution takes the first whose impl applies (by value, then
//! by `&`, then by `&mut`), which is the only way on stable Rust to act on a trait *not* holding.
#![allow(missing_docs, clippy::should_implement_trait, clippy::len_without_is_empty)]

mod aliases;
mod align;
mod delivery;
mod elementwise;
pub mod habits;
mod lazy;
mod leaf;
mod lints;
mod moving;
mod names;
mod operand;
mod operators;
mod reduce;
mod resizes;
pub mod unbounded;
mod union;
mod unpacked;
mod warnings;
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
    complex_fits, distinct, gate, index_fits, inferable, literal_fits, parts_fit, pass, piece_fits,
    range_fits, vectors_fit,
};
pub use lints::{coordinates_fit, name_fits};
pub use moving::Moving;
pub use names::{axis, marked_like};
pub use operand::{Chooses, MeetsElements, MeetsNumber, Side};
pub use operators::{branch, condition};
pub use resizes::{
    Factored, Halved, Padded, Picked, Repeated, Shortened, Stepped, Unhalved, Windowed, resize_fits,
};
pub use shapewise_kernels::Binary;
pub use shapewise_macros::{axes, by_host, tensor, tensor_type};
pub use typenum::{B0, B1, UInt, UTerm};
pub use warnings::{Suspect, has_axes, is_reordered, is_so, is_tensor};

/// The traits that only give a missing method its message. The prelude has them too.
pub mod messages {
    pub use super::habits::methods::{
        Activations as _, Habits as _, Permutes as _, Reshapes as _, Sizes as _, Underscored as _,
    };
    pub use super::habits::yielding::in_scope::*;
    pub use super::unbounded::Unbounded as _;
    pub use super::unpacked::Unpacked as _;
}

/// What an expansion imports: this module under a name of its own, and the candidates of every probe.
pub mod scope {
    pub use super::align::{
        ByName as _, EitherUnbounded as _, Equal as _, InOrder as _, LeftScalar as _, PlainTarget as _,
        RightScalar as _,
    };
    pub use super::delivery::{
        AsExpected as _, FromOther as _, FromTensor as _, IfBorrowed as _, IfNumber as _, IfOtherAxes as _,
        IfOtherDevice as _, IfOtherElements as _, IfOtherType as _, IfReordered as _, IfUnbounded as _,
    };
    pub use super::elementwise::{NoMapper as _, OwnMapper as _};
    pub use super::habits::settings::OwnSettings as _;
    pub use super::lazy::{AnnotatedNumber as _, AnnotatedOther as _, WrapPlain as _};
    pub use super::leaf::{
        AxesTemporary as _, CountPlace as _, FusedPlace as _, IteratorPlace as _, NumberFirst as _,
        OtherFirst as _, PackedPlace as _, PlainPlace as _, PlainTemporary as _, TensorArgument as _,
        TensorPlace as _, TensorTemporary as _, UnitPlace as _, WithFloats as _, WithNumbers as _,
        WithoutFloats as _, WithoutNumbers as _,
    };
    pub use super::lints::{IfCoordinatesDiffer as _, IfNameKept as _};
    pub use super::lints::{
        IfMiscount as _, IfNotComplex as _, IfOpen as _, IfPartsDiffer as _, IfPastEnd as _,
        IfPieceDiffers as _, IfRangePastEnd as _, IfShaped as _, IfTwice as _, IfVectorsDiffer as _,
        Otherwise as _,
    };
    pub use super::messages::*;
    pub use super::moving::{MovingPlain as _, MovingTensor as _};
    pub use super::names::Unmarked as _;
    pub use super::operators::Pairs as _;
    pub use super::resizes::IfResizeDiffers as _;
    pub use super::unbounded::UnboundedOperand as _;
    pub use super::union::{Fresh as _, Shared as _};
    pub use super::warnings::{IfClear as _, IfSameParts as _, IfSuspect as _};
    pub use super::write::TensorTarget as _;
    pub use crate::__private as __shapewise;
}

/// The body of a method that exists to give an error.
fn refused<Out>() -> Out {
    unreachable!("a program with this call does not compile")
}

/// An argument of a call that only an editor sees.
pub fn unknown<T>() -> T {
    unreachable!("the compiler is never given this call")
}

/// Gives generated code the user's span, which a bare block or parentheses could not have without drawing lints.
#[inline(always)]
pub fn value<T>(value: T) -> T {
    value
}

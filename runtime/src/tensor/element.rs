//! Element types, and what each may do.

use crate::shape::rules::prerequisite;
use half::{bf16, f16};
use shapewise_kernels::{Element as Stored, Scalar};

/// A type that a tensor can hold: `f32`, `f64`, [`f16`](struct@f16), [`bf16`], `i32`, `i64`, `u8` or `bool`.
///
/// Only the library implements it. It implies `Copy`, `Default`, `PartialOrd`, `Debug`, `Display`, `Send` and `Sync`,
/// and `E::DTYPE` is the type as a [`DType`](crate::DType).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element type",
    note = "the element types are f32, f64, f16, bf16, i32, i64, u8 and bool",
    note = "error index: not-an-element"
)]
pub trait Element: Stored + Number<Self> {}

/// An element type with arithmetic: all but `u8`, which is for storage, and `bool`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` elements have no arithmetic",
    label = "this computes with `{Self}` elements",
    note = "convert first, as in `.cast::<i32>()` or `.cast::<f32>()`",
    note = "error index: unsupported-elements"
)]
pub trait Arithmetic: Element {}

/// [`Arithmetic`], with a result for later checks to wait on: `bytes / 255.0` gives one error, not two.
#[diagnostic::on_unimplemented(
    message = "`{Self}` elements have no arithmetic",
    label = "this computes with `{Self}` elements",
    note = "convert first, as in `.cast::<i32>()` or `.cast::<f32>()`",
    note = "error index: unsupported-elements"
)]
pub trait Computes<Checked> {}
prerequisite!(Computes<> if Arithmetic);

/// A floating-point element type: `f32`, `f64`, [`f16`](struct@f16) or [`bf16`].
///
/// In generic code, `x.item().into()` is an `f64`.
#[diagnostic::on_unimplemented(
    message = "this needs floating-point elements, not `{Self}`",
    label = "`{Self}` is not a `Float`",
    note = "convert first with `.cast::<f32>()`",
    note = "error index: unsupported-elements"
)]
pub trait Float: Arithmetic + Into<f64> {}

/// [`Float`], with a result for later checks to wait on.
#[diagnostic::on_unimplemented(
    message = "this needs floating-point elements, not `{Self}`",
    label = "`{Self}` is not a `Float`",
    note = "convert first with `.cast::<f32>()`",
    note = "error index: unsupported-elements"
)]
pub trait Floats<Checked> {}
prerequisite!(Floats<> if Float);

/// An element type that can serve as an index: `i32` or `i64`.
#[diagnostic::on_unimplemented(
    message = "indices must be `i32` or `i64`, not `{Self}`",
    label = "the elements are `{Self}`",
    note = "declare them as in `Tensor![B, T; i64]`, or convert them with `.cast::<i64>()`",
    note = "error index: unsupported-elements"
)]
pub trait Integer: Arithmetic + Into<i64> {}

/// An element type whose bits can be shifted: an [`Integer`] or `u8`.
#[diagnostic::on_unimplemented(
    message = "`<<` and `>>` take integers or bytes, not `{Self}`",
    label = "the elements are `{Self}`",
    note = "convert first with `.cast::<i64>()`",
    note = "error index: unsupported-elements"
)]
pub trait Integral: Element {}
#[diagnostic::do_not_recommend]
impl<E: Integer> Integral for E {}

/// [`Integral`], with a result for later checks to wait on.
#[diagnostic::on_unimplemented(
    message = "`<<` and `>>` take integers or bytes, not `{Self}`",
    label = "the elements are `{Self}`",
    note = "convert first with `.cast::<i64>()`",
    note = "error index: unsupported-elements"
)]
pub trait Shifts<Checked> {}
prerequisite!(Shifts<> if Integral);

/// An element type with `&`, `|`, `^` and `!`: an [`Integral`] one or `bool`.
#[diagnostic::on_unimplemented(
    message = "`&`, `|`, `^` and `!` take masks, integers or bytes, not `{Self}`",
    label = "the elements are `{Self}`",
    note = "make a mask with a comparison, as in `x > 0.5`, or convert with `.cast::<i64>()`; a power is `x.pow(2)`",
    note = "error index: unsupported-elements"
)]
pub trait Bits: Element {}
#[diagnostic::do_not_recommend]
impl<E: Integral> Bits for E {}

/// [`Bits`], with a result for later checks to wait on.
#[diagnostic::on_unimplemented(
    message = "`&`, `|`, `^` and `!` take masks, integers or bytes, not `{Self}`",
    label = "the elements are `{Self}`",
    note = "make a mask with a comparison, as in `x > 0.5`, or convert with `.cast::<i64>()`; a power is `x.pow(2)`",
    note = "error index: unsupported-elements"
)]
pub trait HasBits<Checked> {}
prerequisite!(HasBits<> if Bits);

/// The elements of a mask, which are `bool`.
#[diagnostic::on_unimplemented(
    message = "a mask must have `bool` elements, not `{Self}`",
    label = "the elements are `{Self}`",
    note = "make one with a comparison, as in `x > 0.5`",
    note = "error index: unsupported-elements"
)]
pub trait Mask: Element {
    /// Just `Self`, for later checks to wait on.
    type Checked;
}
#[diagnostic::do_not_recommend]
impl Mask for bool {
    type Checked = Self;
}

macro_rules! members {
    ($class:ident: $($element:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl $class for $element {}
    )*};
}
members!(Element: f16 bf16 f32 f64 i32 i64 u8 bool);
members!(Arithmetic: f16 bf16 f32 f64 i32 i64);
members!(Float: f16 bf16 f32 f64);
members!(Integer: i32 i64);
members!(Integral: u8);
members!(Bits: bool);

/// These elements are of the type `E`. So is `Checked`, with which a further operand is compared.
#[diagnostic::on_unimplemented(
    message = "element types differ: `{E}` and `{Self}`",
    label = "`{Self}` meets `{E}` here",
    note = "convert one side, as in `.cast::<{E}>()`",
    note = "error index: element-mismatch"
)]
// `Checked` is inferred only if the types agree, so one wrong type in two operands is one error.
pub trait SameElement<E, Checked = E> {}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<E: Element> SameElement<E> for E {}

/// A plain number that can meet elements of type `E`, and then takes that type.
///
/// Any float meets any float type. An integer or a `bool` meets only its own type.
#[diagnostic::on_unimplemented(
    message = "a value of type `{Self}` cannot meet `{E}` elements",
    label = "expected a tensor, or a number that can be `{E}`",
    note = "write floats as `2.0` and integers as `2`, convert a number with `as {E}`, or convert the tensor with `.cast::<f32>()`",
    note = "error index: number-type"
)]
pub trait Number<E>: Widens {}

/// Seals [`Number`].
pub trait Widens: Copy {
    fn widen(self) -> Scalar;
}
impl<N: Element> Widens for N {
    fn widen(self) -> Scalar {
        self.to_scalar()
    }
}

// Nothing narrower lets a literal meet `f16` or a generic `E: Float`.
#[diagnostic::do_not_recommend]
impl<N: Float, E: Float> Number<E> for N {}

macro_rules! numbers {
    (exact: $($exact:ty)*; floats: $($float:ty)*) => {
        $(
            #[diagnostic::do_not_recommend]
            impl Number<$exact> for $exact {}
            #[diagnostic::do_not_recommend]
            impl Number<$exact> for &$exact {}
            numbers!(@ $exact);
        )*
        $(
            #[diagnostic::do_not_recommend]
            impl<E: Float> Number<E> for &$float {}
            numbers!(@ $float);
        )*
    };
    (@ $number:ty) => {
        impl Widens for &$number {
            fn widen(self) -> Scalar {
                self.to_scalar()
            }
        }
    };
}
numbers!(exact: i32 i64 u8 bool; floats: f32 f64);

//! The macros that users call. They wrap procedural ones in order to pass them `$crate`.

/// Declares axes.
///
/// | Declaration | Meaning |
/// |---|---|
/// | `B` | a size known at run time |
/// | `H = 12` | a fixed size, which is `H::LEN` |
/// | `D = H * Dh` | a product: `D` splits into, and merges from, `[H, Dh]` in that order only |
/// | `Both = Joint + Pair` | a sum: joined in that order only |
/// | `Ff = 4 * D`, `Half = D / 2`, `Next = D`, `W = { WIDTH }` | only a size, from arithmetic, an axis or a `const` |
///
/// Each is a unit struct, and takes `pub`, attributes and doc comments. An axis built from a run-time axis is a
/// run-time axis.
///
/// `#[independent]` before a name says that the axis holds separate samples. An operation that mixes them is then an
/// error, unless the call says [`across`](crate::across).
///
/// ```
/// # use shapewise::prelude::*;
/// axes! {
///     /// Examples in a batch.
///     pub B,
///     H = 12, Dh = 64, D = H * Dh, Ff = 4 * D,
/// }
/// assert_eq!(Ff::LEN, 3072);
/// assert_eq!(zeros((B::of(2), D)).sizes(), [2, 768]);
/// ```
#[macro_export]
macro_rules! axes {
    ($($declarations:tt)*) => { $crate::__private::axes! { $crate $($declarations)* } };
}

/// Names a tensor type.
///
/// | Written | Type |
/// |---|---|
/// | `Tensor![B, T]` | `Tensor<(B, T)>`: `f32` elements, on a device chosen at run time |
/// | `Tensor![B; i64]` | `Tensor<(B,), i64>` |
/// | `Tensor![B; f32, Cuda]` | `Tensor<(B,), f32, Cuda>`: pinned to a kind of device |
/// | `Tensor![]` | `Tensor<()>`: a scalar |
/// | `Tensor![B, 1]` | `Tensor<(B, One)>` |
///
/// Rust refuses `derive` on a generic struct with a type macro in it; there the right-hand form serves.
#[cfg(doc)]
#[macro_export]
macro_rules! Tensor {
    ($($shape:tt)*) => { $crate::__Tensor![$($shape)*] };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __Tensor {
    ($($shape:tt)*) => { $crate::__private::tensor_type! { $crate $($shape)* } };
}

/// Names a tensor type: `Tensor![B, T]`, `Tensor![B; i64]`, or with a kind of device `Tensor![B; f32, Cuda]`.
// In a function's signature, rust-analyzer follows a name through one macro only. So it gets this one, which checks
// nothing. It is not hidden there, or it would not be completed.
#[cfg(not(doc))]
#[macro_export]
macro_rules! __TensorInAnEditor {
    ($($axis:ty),* $(,)? $(; $($parameter:ty),* $(,)?)?) => {
        $crate::Tensor<($($axis,)*) $($(, $parameter)*)?>
    };
    ($($($one:literal)? $($axis:ty)?),* $(; $($parameter:ty),*)?) => {
        $crate::Tensor<($($($crate::__private::Numbered<$one>)? $($axis)?,)*) $($(, $parameter)*)?>
    };
}

// rustdoc gives no page to a macro that is exported under another name, so it has the one above.
#[cfg(not(doc))]
shapewise_macros::by_host! {
    { pub use __Tensor as Tensor; }
    { pub use __TensorInAnEditor as Tensor; }
}

/// Computes with tensors, lining their axes up by name and fusing element-wise work.
///
/// It takes an expression, or statements. With no final expression, its `let`s stay in scope after it.
///
/// | Form | Meaning |
/// |---|---|
/// | `let y: [B, F] = e;` and `[B, F] = e` | `e` has exactly these axes, and they are put in this order, as a view |
/// | `[B, F] = [[1.0, 2.0], [3.0, 4.0]]`, `[B; i64] = [0, 2]` | a literal; `f32` unless stated |
/// | `+ - * / %`, `-x`, comparisons, `& \| ^ !`, `<< >>` | element-wise; one operand has every axis of the other |
/// | `x += e` and its like | the same, in place; `x` has every axis of `e` |
/// | `x.sum(T)`, `x.sum([B, Twin<B>])` | axes go by name, generic ones too |
/// | call arguments, closures, `if`, `match`, loops | lowered like the rest |
/// | `{ ... }`, other macros | plain Rust, untouched |
///
/// Operands and tensor arguments are borrowed, and a plain number takes the element type of the tensor that it
/// meets. A chain of element-wise steps, with a reduction at its end if there is one, runs as one pass.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, F = 2 }
/// tensor! {
///     let x: [B, F] = [[1.0, 3.0], [10.0, 30.0]];
///     let centred = x - x.mean(F);
///     let spread: [B] = centred.square().mean(F).sqrt();
/// }
/// assert_eq!(spread.to_vec(), [1.0, 10.0]);
/// ```
///
/// # Warnings
///
/// The macro warns of a write to a temporary tensor, of probabilities where logits belong, of a mask on a loss that
/// is a mean already, of a product or sum that is renamed to one with its parts in another order, and of a literal with
/// no axes. Each is reported as a deprecation, which is the only warning that a macro can give, so
/// `#[allow(deprecated)]` on the statement allows it.
///
/// # Values that are not tensors
///
/// They keep Rust's meaning: the receiver's type decides what a method call means. A macro sees no types, though,
/// and in a few cases the expansion does not compile. Braces around the value or the call mend each of them:
///
/// - A variable that is an operand of arithmetic or of `&`, `|` or `^`, or stands where one of the library's methods
///   takes a tensor, is cloned, so its type must be `Clone`. An operand of a shift is moved, as in Rust. A tensor is
///   not, but a closure takes it in by value, unless the shift is written `&x << 1`.
/// - Where one of the library's methods takes an axis, a capitalised name of one or two letters, or in camel case,
///   is read as a type: write `v.swap({ I }, { J })` for constants. `n.min(N)` and `n.max(N)` on a `usize` need no braces.
///   A longer name in capitals is read as a constant, unless an item around the call bounds it, as in `<SEQ: Axis>`.
///   If a macro writes that bound, write `x.sum(SEQ::AXIS)`. With a declared axis in capitals, as in `x.select(RGB, 3)`,
///   a literal position or size is checked only at run time.
/// - A method of your own named like an element-wise one with arguments, or like `dot` or `take` with an axis, gets
///   its variable by `&`.
#[macro_export]
macro_rules! tensor {
    ($($body:tt)*) => { $crate::__private::tensor! { $crate $($body)* } };
}

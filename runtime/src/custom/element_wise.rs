//! A user's function of one or two elements.

use crate::fuse::{Formula, Tape, Term};
use crate::ops::elementwise::operators::NextOperand;
use crate::shape::rules::prerequisite;
use crate::{Float, Placement, Shape, Tensor};
use shapewise_kernels::{Custom, DType, Error, Function, Instr, Result, Slopes};
use std::array;
use std::sync::Arc;

/// A function of `N` floats, one or two, that is applied to each element.
///
/// Pass a value of the type to [`map_elements`](Tensor::map_elements) or [`zip_elements`](Tensor::zip_elements). Inside
/// [`tensor!`](crate::tensor) it fuses with its neighbours, and so does its gradient.
///
/// ```
/// use shapewise::custom::{ElementWise, Formula};
/// use shapewise::prelude::*;
///
/// struct Softsign;
///
/// impl ElementWise for Softsign {
///     const NAME: &str = "softsign";
///     const CUDA: Option<&str> = Some("return x / (1 + fabs(x));");
///
///     fn value(&self, [x]: [f64; 1]) -> f64 {
///         x / (1.0 + x.abs())
///     }
///
///     fn slopes<'a>(&self, _: [Formula<'a>; 1], y: Formula<'a>) -> Option<[Formula<'a>; 1]> {
///         Some([(1.0 - y.abs()).square()])
///     }
/// }
///
/// axes! { N }
/// let x = tensor!([N] = [0.0, -4.0]).requires_grad();
/// let y: Tensor![N] = tensor!((x + 1.0).map_elements(Softsign) * 3.0);
/// assert_close!(y, tensor!([N] = [1.5, -2.25]));
/// assert_close!(y.sum(N).grad(&x), tensor!([N] = [0.75, 0.1875]));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element-wise function of {N} float(s)",
    label = "this needs a type that implements `ElementWise<{N}>`",
    note = "pass a value, not a reference or a closure, of a struct that implements `shapewise::custom::ElementWise`; it comes after the operands",
    note = "error index: own-operation"
)]
pub trait ElementWise<const N: usize = 1>: Send + Sync + 'static {
    /// The name in messages and in the audit.
    const NAME: &'static str;

    /// The body of a CUDA C++ function of `x`, or of `a` and `b`, which returns the value.
    ///
    /// They have the type `V`, which is `double` for `f64` elements and otherwise `float`. So has `constant[k]`, from
    /// [`constants`](Self::constants). Without a body, a GPU's tensors go to the CPU and back, with a warning.
    const CUDA: Option<&'static str> = None;

    /// The value. It may be asked for more than once for an element, and from any thread.
    fn value(&self, operands: [f64; N]) -> f64;

    /// The value for `f32` and half precision, if that has a faster way than [`value`](Self::value).
    #[inline]
    fn value_f32(&self, operands: [f32; N]) -> f32 {
        self.value(operands.map(f64::from)) as f32
    }

    /// Up to eight settings, for [`CUDA`](Self::CUDA).
    fn constants(&self) -> Vec<f64> {
        Vec::new()
    }

    /// The derivative by each operand, given the operands and the result. Derivatives of every order follow from it.
    ///
    /// Without it, a pass that needs one panics. It may take 200 steps; with more than about 25 it does not fuse.
    fn slopes<'a>(&self, operands: [Formula<'a>; N], result: Formula<'a>) -> Option<[Formula<'a>; N]> {
        let _ = (operands, result);
        None
    }
}

/// [`ElementWise<2>`], with a result for the check of the operand to wait on.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element-wise function of 2 floats",
    label = "this needs a type that implements `ElementWise<2>`",
    note = "pass a value, not a reference or a closure, of a struct that implements `shapewise::custom::ElementWise`; it comes after the operands",
    note = "error index: own-operation"
)]
pub trait Zips<Checked>: ElementWise<2> {}
prerequisite!(Zips<> if ElementWise<2>);

const MOST_STEPS: usize = 200;

struct Erased<W, const N: usize> {
    function: W,
    constants: Vec<f64>,
}

/// The function as the kernels take it.
pub(crate) fn erased<W: ElementWise<N>, const N: usize>(function: W) -> Custom {
    Arc::new(Erased::<W, N> { constants: function.constants(), function })
}

impl<W: ElementWise<N>, const N: usize> Function for Erased<W, N> {
    fn name(&self) -> &'static str {
        W::NAME
    }

    fn single(&self, out: &mut [f32], operands: [&[f32]; 2]) {
        each(out, operands, |operands| self.function.value_f32(operands));
    }

    fn double(&self, out: &mut [f64], operands: [&[f64]; 2]) {
        each(out, operands, |operands| self.function.value(operands));
    }

    fn cuda(&self) -> Option<&'static str> {
        W::CUDA
    }

    fn constants(&self) -> &[f64] {
        &self.constants
    }

    fn slopes(&self, dtype: DType) -> Result<Option<Slopes>> {
        traced(&self.function, dtype)
    }
}

#[inline]
fn each<T: Copy, const N: usize>(out: &mut [T], [a, b]: [&[T]; 2], value: impl Fn([T; N]) -> T) {
    #[inline(always)]
    fn all<T: Copy, const N: usize>(out: &mut [T], a: &[T], b: &[T], value: impl Fn([T; N]) -> T) {
        for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
            *out = value(array::from_fn(|operand| if operand == 0 { a } else { b }));
        }
    }
    shapewise_kernels::with_wide_vectors(
        #[inline(always)]
        || all(out, a, b, value),
    );
}

fn traced<W: ElementWise<N>, const N: usize>(function: &W, dtype: DType) -> Result<Option<Slopes>> {
    let tape = Tape::default();
    let given = [0, 1, 2].map(|input| tape.push(Instr::Input(input), dtype));
    let Some(slopes) = function.slopes(array::from_fn(|operand| given[operand]), given[2]) else {
        return Ok(None);
    };
    let steps = slopes.map(|slope| slope.reg).into();
    match tape.finish().filter(|program| program.steps().len() <= MOST_STEPS + 3) {
        Some(program) => Ok(Some(Slopes { program, steps })),
        None => Err(Error::Invalid(format!(
            "the slopes of `{}` take more than {MOST_STEPS} steps; make them a function of their own",
            W::NAME
        ))),
    }
}

impl<'a> Formula<'a> {
    /// Applies a function of your own, for a slope that the other methods cannot express.
    #[must_use]
    pub fn map_elements<W: ElementWise>(self, function: W) -> Self {
        self.call(erased::<W, 1>(function), self)
    }

    /// As [`map_elements`](Self::map_elements), with a second operand: a formula or an `f64`.
    #[must_use]
    pub fn zip_elements<W: ElementWise<2>>(self, other: impl Term<'a>, function: W) -> Self {
        self.call(erased::<W, 2>(function), other.beside(self))
    }
}

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// Applies a [function of your own](ElementWise) to each element.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// struct Fraction;
    /// impl shapewise::custom::ElementWise for Fraction {
    ///     const NAME: &str = "fraction";
    ///     fn value(&self, [x]: [f64; 1]) -> f64 {
    ///         x.fract()
    ///     }
    /// }
    /// axes! { N }
    /// assert_eq!(tensor!([N] = [1.5, -2.25]).map_elements(Fraction).to_vec(), [0.5, -0.25]);
    /// ```
    #[doc(alias = "apply", alias = "mapv")]
    #[track_caller]
    pub fn map_elements<W: ElementWise>(&self, function: W) -> Self {
        Self::from_raw(self.chain().call(erased::<W, 1>(function), None).run(S::AXES))
    }

    /// Applies a [function of your own](ElementWise) to each pair of elements. `other` is what an operator takes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// struct Hypot;
    /// impl shapewise::custom::ElementWise<2> for Hypot {
    ///     const NAME: &str = "hypot";
    ///     fn value(&self, [a, b]: [f64; 2]) -> f64 {
    ///         a.hypot(b)
    ///     }
    /// }
    /// axes! { B, N }
    /// let (x, y) = (tensor!([B, N] = [[3.0, 5.0]]), tensor!([N] = [4.0, 12.0]));
    /// let lengths: Tensor![B, N] = tensor!(x.zip_elements(y, Hypot));
    /// assert_eq!(lengths.to_vec(), [5.0, 13.0]);
    /// ```
    #[track_caller]
    pub fn zip_elements<R, Out: Shape, W, Checked>(&self, other: R, function: W) -> Tensor<Out, E, D>
    where
        W: Zips<Checked>,
        R: NextOperand<S, E, D, Out, Checked>,
    {
        let chain = self.chain();
        let other = other.__chain(&chain);
        Tensor::from_raw(chain.call(erased::<W, 2>(function), Some(other)).run(Out::AXES))
    }
}

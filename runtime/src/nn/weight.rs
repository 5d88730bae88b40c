//! A layer's own tensors, and the steps that several layers share.

use super::field::Field;
use super::unfilled;
use super::walk::{Shared, Unique};
use crate::autograd::{GradState, Raw};
use crate::fuse::Expr;
use crate::named::{Named, Sizes, Window, check, describe, refuse_pair};
use crate::shape::axis::{Axes, AxisInfo, Dim};
use crate::{Element, Float, Rng, Shape, Tensor};
use shapewise_kernels::{self as kernels, Array, DType, Distribution, MAX_RANK, Place, Scalar, Source};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

/// Like a tensor, but an axis may stand in `S` twice, as in `Linear<D, D>`.
pub(super) struct Weight<S, E> {
    pub raw: Raw,
    /// Those of `S`, unless the layer has sharded one that its type shows as whole.
    pub axes: &'static [AxisInfo],
    types: PhantomData<fn() -> (S, E)>,
}

impl<S: Shape, E> Weight<S, E> {
    pub fn new(raw: Raw) -> Self {
        Self::with_axes(raw, S::AXES)
    }

    pub fn with_axes(raw: Raw, axes: &'static [AxisInfo]) -> Self {
        Self { raw: raw.settled(AxisInfo::groups(axes).active()), axes, types: PhantomData }
    }

    /// A new parameter that is this process's part of this one: `own` of the `units` in each block of the sharded axis.
    #[track_caller]
    pub fn sharded(&self, op: &str, axes: &'static [AxisInfo], own: Range<usize>, units: usize) -> Self {
        let (at, mut part) = (usize::from(!axes[0].is_sharded()), Window::all(self.raw.dims()));
        let unit = part.whole[at] / units;
        (part.starts[at], part.dims[at]) = (own.start * unit, own.len() * unit);
        let raw = match unfilled::is_placeholder(&self.raw) {
            true => Ok(part.view(self.raw.array()).into()),
            false => self.raw.part_for(axes, &part),
        };
        let mut weight = Self::with_axes(check(op, self.sizes(), raw).requires_grad(), axes);
        weight.raw.set_frozen(self.raw.is_frozen());
        weight
    }

    /// Takes a user's tensor. If that is a parameter already, the two are tied.
    #[track_caller]
    pub fn adopt<R: Shape>(op: &'static str, tensor: &Tensor<R, E>) -> Self {
        let tensor = tensor.named(op);
        if tensor.raw.grad_state() == GradState::Derived {
            tensor.fail(format_args!(
                "the tensor {} was computed from a marked one (a view counts), so it cannot be tied to that; \
                 `detach` it to start a new parameter, or compute with it directly, as with `dot` or `take`",
                tensor.sizes()
            ));
        }
        let raw = tensor.raw;
        Self::new(if raw.identity().is_some() { raw.clone() } else { raw.detach().requires_grad() })
    }

    /// The same parameter as a tensor, with its axes named by position.
    #[track_caller]
    pub fn tensor<R: Shape>(&self) -> Tensor<R, E> {
        if self.axes == S::AXES {
            return Tensor::from_raw(self.raw.clone());
        }
        Tensor::from_raw(check("weight", self.sizes(), self.raw.whole(self.axes, &describe("weight", ""))))
    }

    pub fn len(&self, axis: usize) -> usize {
        self.raw.dims()[axis]
    }

    pub fn sizes(&self) -> Sizes<'_> {
        Sizes { axes: self.axes, dims: self.raw.dims() }
    }

    /// A new parameter, or buffer, with converted elements.
    #[track_caller]
    pub fn cast<F: Element>(&self) -> Weight<S, F> {
        let (values, dims) = (self.raw.detach(), self.raw.dims());
        let cast = match unfilled::is_placeholder(&values) {
            true => {
                values.array.scalar().and_then(|one| Raw::everywhere(one, F::DTYPE, dims, values.place()))
            }
            false => values.cast(F::DTYPE),
        };
        let mut raw = check("cast", self.sizes(), cast);
        if self.raw.identity().is_some() {
            raw = raw.requires_grad().settled(self.raw.groups());
            raw.set_frozen(self.raw.is_frozen());
        }
        Weight::with_axes(raw, self.axes)
    }
}

impl<S: Shape, E: Element> Weight<S, E> {
    /// This process's part of a weight with these sizes in all.
    #[track_caller]
    fn made(
        dims: &[usize],
        note: impl fmt::Display,
        make: impl FnOnce(&Window) -> kernels::Result<Raw>,
    ) -> Self {
        if let [first, second, ..] = S::AXES
            && first.group.overlaps(second.group)
        {
            refuse_pair("new", first, second);
        }
        let part = Window::of_new("new", Axes::sized(S::AXES, dims), note);
        Self::new(check("new", Sizes { axes: S::AXES, dims }, make(&part)))
    }

    /// A buffer.
    #[track_caller]
    pub fn constant(dims: &[usize], value: i64) -> Self {
        Self::made(dims, "", |part| {
            Array::full(&part.dims, Scalar::Int(value), E::DTYPE, Place::Cpu).map(Raw::from)
        })
    }
}

impl<S: Shape> Weight<S, f32> {
    #[track_caller]
    pub fn filled(dims: &[usize], value: i64) -> Self {
        Self::new(Self::constant(dims, value).raw.requires_grad())
    }

    #[track_caller]
    fn unfilled(dims: &[usize]) -> Self {
        Self::made(dims, "", |part| {
            Raw::everywhere(Scalar::Int(0), DType::F32, &part.dims, Place::Cpu).map(Raw::requires_grad)
        })
    }

    #[track_caller]
    pub fn normal(dims: &[usize], rng: &mut Rng) -> Self {
        if unfilled::is_meant(rng) {
            return Self::unfilled(dims);
        }
        Self::made(dims, rng.0.noted(), |part| {
            rng.0.sample(Distribution::Normal, part, DType::F32, Place::Cpu).map(Raw::requires_grad)
        })
    }

    /// Uniform within `1 / sqrt(fan_in)` of zero, which is what PyTorch's defaults come to.
    #[track_caller]
    pub fn uniform(dims: &[usize], fan_in: f64, rng: &mut Rng) -> Self {
        if unfilled::is_meant(rng) {
            return Self::unfilled(dims);
        }
        let bound = if fan_in > 0.0 { fan_in.sqrt().recip() } else { 0.0 };
        Self::made(dims, rng.0.noted(), |part| {
            let unit = rng.0.sample(Distribution::Uniform, part, DType::F32, Place::Cpu)?;
            (Expr::leaf(&unit) * (2.0 * bound) - bound).eval().map(Raw::requires_grad)
        })
    }
}

/// [`Weight::cast`], for a weight that a layer may lack.
#[track_caller]
pub(super) fn cast_optional<S: Shape, E, F: Float>(weight: &Option<Weight<S, E>>) -> Option<Weight<S, F>> {
    Some(weight.as_ref()?.cast())
}

pub(super) fn raw_of<S, E>(weight: &Option<Weight<S, E>>) -> Option<&Raw> {
    weight.as_ref().map(|weight| &weight.raw)
}

impl<S, E> Clone for Weight<S, E> {
    fn clone(&self) -> Self {
        Self { raw: self.raw.clone(), ..*self }
    }
}

impl<S: Shape, E> fmt::Debug for Weight<S, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.sizes(), self.raw.dtype())
    }
}

#[diagnostic::do_not_recommend]
impl<S: Shape, E> Field for Weight<S, E> {
    fn __visit(&self, walk: &mut Shared) {
        walk.tensor(self.raw.clone(), self.axes);
    }

    fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
        walk.tensor(&mut self.raw, self.axes);
    }
}

impl Named<'_> {
    /// The position of the axis that a layer reads, once its size and the device are checked.
    #[track_caller]
    pub(super) fn input<A: Dim>(self, len: usize, weight: &Raw) -> usize {
        self.sizes().sized_at(self.op, A::INFO, None);
        self.spanned_input::<A>(len, weight)
    }

    /// As [`input`](Self::input), for a layer that is right if the axis is sharded.
    #[track_caller]
    pub(super) fn spanned_input<A: Dim>(self, len: usize, weight: &Raw) -> usize {
        self.beside(weight);
        let at = self.sizes().at(A::INFO);
        if self.raw.dims()[at] != len {
            let (axis, sizes) = (A::INFO, self.sizes());
            self.fail(format_args!(
                "the layer was made for axis `{axis}` of size {len}, but the tensor is {sizes}"
            ));
        }
        at
    }

    #[track_caller]
    pub(super) fn beside(self, weight: &Raw) {
        let (own, layer) = (self.raw.place(), weight.place());
        if own != layer {
            self.fail(format_args!(
                "the layer is on {layer}, but the tensor on {own}; call `model.move_to(&device)` or `x.to(&device)`"
            ));
        }
    }
}

/// Maps the axis `at` through `weight`, which is `[out, in]`, and adds `bias`.
pub(super) fn affine(x: &Raw, at: usize, weight: &Raw, bias: Option<&Raw>) -> kernels::Result<Raw> {
    let sources: [_; MAX_RANK] = std::array::from_fn(|axis| match axis == at {
        true => Source { left: None, right: Some(0) },
        false => Source { left: Some(axis as u8), right: None },
    });
    shifted(x.autocast_dot(weight, &[(at, 1)], &sources[..x.rank()])?, at, bias)
}

/// Adds `bias` along the axis `at`.
pub(super) fn shifted(x: Raw, at: usize, bias: Option<&Raw>) -> kernels::Result<Raw> {
    match bias {
        Some(bias) => (Expr::leaf(&x) + Expr::leaf(bias).broadcast(x.dims(), &[at])).eval(),
        None => Ok(x),
    }
}

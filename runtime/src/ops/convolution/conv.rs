//! Convolution by position, and its derivatives.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, Tangents, no_grad, record};
use crate::fuse::Expr;
use shapewise_kernels::{Array, Convolution, DType, Dims, Error, Result, Scalar, Screened, screen};

/// One of the three values of a convolution. The kernels compute each from the other two, and are linear in both, so
/// the derivatives of any of them are the same three kernels again.
#[derive(Clone, Copy)]
enum Role {
    Input,
    Weight,
    Output,
}

/// Computes one value from the other two. A third input is a bias for the result's channels.
#[derive(Clone, Copy)]
struct Convolve {
    convolution: Convolution,
    operands: [Role; 2],
    result: Role,
    /// The sizes of the result, unless it is the output.
    dims: Dims,
    /// Whether the first operand is a gradient, whose zeros leave out their terms.
    is_adjoint: bool,
}

impl Convolve {
    fn apply(self, a: &Raw, b: &Raw) -> Result<Raw> {
        let run = |a: &Raw, b: &Raw| self.run(a.array(), b.array()).map(Raw::from);
        let result = if self.is_adjoint { no_grad(|| a.without_zero_terms(b, run)) } else { run(a, b) };
        Ok(record(self, &[a, b], result?.into_array()))
    }

    fn record(self, [a, b]: [&Raw; 2], bias: Option<&Raw>, result: Array) -> Raw {
        record(self, &[a, b, bias.unwrap_or(a)][..2 + usize::from(bias.is_some())], result)
    }

    fn run(&self, a: &Array, b: &Array) -> Result<Array> {
        let (convolution, dims) = (&self.convolution, &self.dims);
        match (self.result, self.operands[0]) {
            (Role::Output, Role::Input) => convolution.run(a, b, None),
            (Role::Output, _) => convolution.run(b, a, None),
            (Role::Input, Role::Output) => convolution.transposed(a, b, None, dims),
            (Role::Input, _) => convolution.transposed(b, a, None, dims),
            (Role::Weight, Role::Output) => convolution.weight_gradient(a, b, dims),
            (Role::Weight, _) => convolution.weight_gradient(b, a, dims),
        }
    }
}

impl Op for Convolve {
    fn saves(&self, tracked: InputSet) -> Saves {
        Saves::inputs((0..2).filter(|side| tracked.contains(1 - side)))
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let others = (0..upstream.rank()).filter(|&axis| axis != self.convolution.channel);
        sink.add_with(2, || Expr::leaf(&upstream).sum(others.collect()))?;
        (0..2).try_for_each(|side| {
            let adjoint = Self {
                operands: [self.result, self.operands[1 - side]],
                result: self.operands[side],
                dims: saved.outline(side).dims,
                is_adjoint: true,
                ..*self
            };
            sink.add_with(side, || adjoint.apply(&upstream, &saved.input(1 - side)))
        })
    }

    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        tangents.sum(|side, tangent| match side {
            0 => self.apply(&tangent, &saved.input(1)),
            1 => self.apply(&saved.input(0), &tangent),
            _ => Expr::leaf(&tangent)
                .broadcast(&saved.result_outline().dims, &[self.convolution.channel])
                .eval(),
        })
    }
}

impl Raw {
    /// Cross-correlates with `weight` `[out, channels / groups, window..]`. Adds `bias` `[out]`. Each axis keeps its place.
    pub fn convolve(&self, weight: &Raw, bias: Option<&Raw>, convolution: Convolution) -> Result<Raw> {
        if let Some(dtype) = self.rounds_to() {
            return self
                .narrowed_for(dtype, weight, bias, |x, weight, bias| x.convolve(weight, bias, convolution));
        }
        let Convolution { ref window, channel, groups } = convolution;
        if !convolution.has_kernels(self.array(), weight.array()) {
            let last: Dims = [channel].into_iter().chain(window.axes.iter().copied()).collect();
            let y = self.at_the_end(&last, |x| x.convolve_windows(weight, window.along(), groups))?;
            return y.biased(bias, channel, self.dtype());
        }
        let (operands, result) = ([Role::Input, Role::Weight], Role::Output);
        let op = Convolve { convolution, operands, result, dims: Dims::default(), is_adjoint: false };
        let y = convolution.run(self.array(), weight.array(), bias.map(Raw::array))?;
        Ok(op.record([self, weight], bias, y))
    }

    /// The transpose of [`Raw::convolve`] on an input of sizes `dims`, plus a `bias` for each of that one's channels.
    /// That input may have more windows than this value, and the others add nothing.
    pub fn convolve_transposed(
        &self,
        weight: &Raw,
        bias: Option<&Raw>,
        convolution: Convolution,
        dims: Dims,
    ) -> Result<Raw> {
        if let Some(dtype) = self.rounds_to() {
            return self.narrowed_for(dtype, weight, bias, |x, weight, bias| {
                x.convolve_transposed(weight, bias, convolution, dims)
            });
        }
        let Convolution { ref window, channel, groups } = convolution;
        if convolution.has_transposed_kernels(self.array(), weight.array(), &dims) {
            let mut missing = [(0, 0, 0); 3];
            for ((margin, &axis), along) in missing.iter_mut().zip(window.axes.iter()).zip(window.along()) {
                *margin = (axis, 0, along.count(dims[axis]).ok_or(Error::TooLarge)? - self.dims()[axis]);
            }
            let x = self.pad(&missing[..window.axes.len()], Scalar::Int(0))?;
            let y = convolution.transposed(x.array(), weight.array(), bias.map(Raw::array), &dims)?;
            // The kernel sees zeros around this value, and makes NaN of them if a weight is not finite. That shows in
            // both of these, and the smaller is the quicker to look through.
            let array = if y.layout().count() < weight.count() { &y } else { weight.array() };
            if screen(std::iter::once(Screened { position: 0, array, limit: f64::MAX }))?.is_none() {
                let (operands, result) = ([Role::Output, Role::Weight], Role::Input);
                let op = Convolve { convolution, operands, result, dims, is_adjoint: false };
                return Ok(op.record([&x, weight], bias, y));
            }
        }
        let last: Dims = [channel].into_iter().chain(window.axes.iter().copied()).collect();
        let lens: Dims = window.axes.iter().map(|&axis| dims[axis]).collect();
        let y = self.at_the_end(&last, |x| x.spread_windows(weight, window.along(), groups, &lens))?;
        y.biased(bias, channel, self.dtype())
    }

    /// Runs a convolution in `dtype`, and gives its result in this value's type.
    fn narrowed_for(
        &self,
        dtype: DType,
        weight: &Raw,
        bias: Option<&Raw>,
        convolve: impl FnOnce(Raw, &Raw, Option<&Raw>) -> Result<Raw>,
    ) -> Result<Raw> {
        let bias = bias.map(|bias| bias.narrowed(dtype)).transpose()?;
        convolve(self.narrowed(dtype)?, &weight.narrowed(dtype)?, bias.as_ref())?.cast(self.dtype())
    }

    /// This value, which may be wide, plus a `bias` along the axis `channel`, in `dtype`.
    fn biased(self, bias: Option<&Raw>, channel: usize, dtype: DType) -> Result<Raw> {
        let Some(bias) = bias else { return if self.dtype() == dtype { Ok(self) } else { self.cast(dtype) } };
        let bias = Expr::leaf(bias).cast(self.dtype()).broadcast(self.dims(), &[channel]);
        (Expr::leaf(&self) + bias).cast(dtype).eval()
    }
}

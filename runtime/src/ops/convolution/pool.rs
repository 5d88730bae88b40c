//! Pooling by position, and its derivatives.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, Tangents, record};
use crate::fuse::Expr;
use shapewise_kernels::{Dims, Reduce, Result, Window};

/// A pooling or its transpose. Both are linear in the first input once the maxima are known, and their taps are then
/// the second input.
#[derive(Clone, Copy)]
struct Pool {
    window: Window,
    /// For the transpose, the sizes of what was pooled.
    spreads_to: Option<Dims>,
}

impl Pool {
    fn apply(self, x: &Raw, taps: Option<Raw>) -> Result<Raw> {
        let window = &self.window;
        Ok(match (&self.spreads_to, &taps) {
            (None, None) => record(self, &[x], window.means(x.array())?),
            (None, Some(taps)) => x.at_the_end(&window.axes, |x| {
                x.pick_from_windows(window.along(), &taps.permute(&taps.order_ending(&window.axes)))
            })?,
            (Some(dims), None) => record(self, &[x], window.means_gradient(x.array(), dims)?),
            (Some(dims), Some(taps)) => {
                record(self, &[x, taps], window.maxima_gradient(x.array(), taps.array(), dims)?)
            }
        })
    }
}

impl Op for Pool {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::inputs([1])
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let transpose = Self { spreads_to: self.spreads_to.xor(Some(saved.outline(0).dims)), ..*self };
        sink.add(0, transpose.apply(&upstream, saved.optional(1))?)
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        self.apply(&tangents.or_zeros(0)?, saved.optional(1))
    }
}

impl Raw {
    /// The sizes of the result, if there is one window, which has all the elements and no padding.
    fn dims_if_whole(&self, window: &Window) -> Option<Dims> {
        let mut dims = self.shape();
        let mut axes = window.axes.iter().zip(window.along());
        let is_whole = axes.all(|(&axis, along)| {
            std::mem::replace(&mut dims[axis], 1) == along.size && along.padding == [0; 2]
        });
        is_whole.then_some(dims)
    }

    /// The elements at trusted `positions`, which count those of the `axes` in row-major order. The positions have
    /// this value's other axes in the same places.
    pub(super) fn pick_at(&self, axes: &[usize], positions: &Raw) -> Result<Raw> {
        let first = self.rank() - axes.len();
        let merged = |x: &Raw| {
            let (outer, space) = x.dims().split_at(first);
            x.reshape(&outer.iter().copied().chain([space.iter().product()]).collect::<Dims>())
        };
        let positions = positions.permute(&self.order_ending(axes));
        self.at_the_end(axes, |x| {
            merged(x)?.take_along(first, &merged(&positions)?)?.reshape(positions.dims())
        })?
        .contiguous()
    }

    /// The mean of each window. Padding counts as zeros.
    pub fn avg_pool(&self, window: Window) -> Result<Raw> {
        if let Some(dims) = self.dims_if_whole(&window) {
            // The gradient of one window over everything is a view.
            return Expr::leaf(self)
                .reduce(Reduce::Mean, window.axes.iter().copied().collect())?
                .reshape(&dims);
        }
        if !window.has_kernels(self.array()) {
            return self.at_the_end(&window.axes, |x| x.means_of_windows(window.along()));
        }
        Pool { window, spreads_to: None }.apply(self, None)
    }

    /// The largest element of each window. The first of equals takes the whole gradient.
    pub fn max_pool(&self, window: Window) -> Result<Raw> {
        if let Some(dims) = self.dims_if_whole(&window) {
            if self.is_tracked() {
                return self.pick_at(&window.axes, &self.arg_reduce(&window.axes, true)?.reshape(&dims)?);
            }
            return Expr::leaf(self)
                .reduce(Reduce::Max, window.axes.iter().copied().collect())?
                .reshape(&dims);
        }
        if !window.has_kernels(self.array()) {
            return self.at_the_end(&window.axes, |x| x.maxima_of_windows(window.along()));
        }
        if !self.is_tracked() {
            return window.maxima(self.array()).map(Raw::from);
        }
        let [maxima, taps] = window.maxima_with_taps(self.array())?;
        Ok(record(Pool { window, spreads_to: None }, &[self, &taps.into()], maxima))
    }
}

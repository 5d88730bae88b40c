//! Convolution and pooling where a device has no kernel for them: views of the windows, then a contraction or a reduction.

use crate::autograd::{Raw, inverse};
use crate::fuse::Expr;
use crate::named::Sources;
use shapewise_kernels::{AxisSet, Binary, DType, Dims, Reduce, Result, Scalar, Sliding};

/// Moves positions within windows, which `axis` counts, from the leading padding on to the first element. Padding is
/// the first maximum of a window that is all `-inf`.
fn past_padding(sliding: &Sliding, within: Raw, axis: usize) -> Result<Raw> {
    let &Sliding { size, stride, padding, dilation } = sliding;
    if padding == 0 {
        return Ok(within);
    }
    let window = Expr::position(&within.dims()[axis..=axis], 0, within.place())?;
    let overhang = window.number((padding + dilation - 1) as f64) - window * stride as f64;
    let first = (overhang / dilation as f64).with(Binary::Min, (size - 1) as f64);
    Expr::leaf(&within).binary(Binary::Max, first.broadcast(within.dims(), &[axis])).eval()
}

impl Raw {
    /// Runs `f` with the axes at `last` moved to the end, and moves as many of its result's back to their places.
    pub fn at_the_end(&self, last: &[usize], f: impl FnOnce(&Raw) -> Result<Raw>) -> Result<Raw> {
        let order = self.order_ending(last);
        Ok(f(&self.permute(&order))?.permute(&inverse(&order)))
    }

    /// Turns the last one or two axes into as many axes that count windows, followed by as many within a window.
    fn slide(&self, along: &[Sliding], outside: Scalar) -> Result<Raw> {
        let first = self.rank() - along.len();
        let mut margins = [(0, 0, 0); 2];
        for (at, sliding) in along.iter().enumerate() {
            margins[at] = (first + at, sliding.padding, sliding.padding);
        }
        let mut windows = self.pad(&margins[..along.len()], outside)?;
        for (at, sliding) in along.iter().enumerate() {
            let axis = first + at;
            windows = windows.windows(axis, sliding.size, sliding.stride, sliding.dilation);
            windows = windows.move_axis(axis + 1, windows.rank() - 1);
        }
        Ok(windows)
    }

    /// Cross-correlates `[.., channels, space..]` with `weight` `[out, channels / groups, window..]`, to give
    /// `[.., out, space..]`.
    pub(super) fn convolve_windows(&self, weight: &Raw, along: &[Sliding], groups: usize) -> Result<Raw> {
        let (n, outputs) = (along.len(), weight.dims()[0]);
        let (outer, inner) = self.dims().split_at(self.rank() - n - 1);
        let sized = |head: &[usize], tail: &[usize]| head.iter().chain(tail).copied().collect::<Dims>();
        let x = self.reshape(&sized(&[outer.iter().product(), groups, inner[0] / groups], &inner[1..]))?;
        let weight = weight.reshape(&sized(&[groups, outputs / groups], &weight.dims()[1..]))?;

        // [group, channel, window.., item, space..]: with space innermost, the copy that the product needs and the
        // sum of overlaps that its gradient needs both run along rows of the image.
        let order: Dims = [1, 2].into_iter().chain(3 + n..3 + 2 * n).chain([0]).chain(3..3 + n).collect();
        let patches = x.slide(along, Scalar::Int(0))?.permute(&order);
        let over = [(2, 1), (3, 2), (4, 3)];
        let free = (2 + n..3 + 2 * n).map(|axis| (None, Some(axis)));
        let out = Sources::new([(Some(0), Some(0)), (Some(1), None)].into_iter().chain(free));
        let y = weight.dot(&patches, &over[..=n], &out)?.move_axis(2, 0);
        y.reshape(&sized(&sized(outer, &[outputs]), &y.dims()[3..]))
    }

    /// The mean of each window of the last axes. Padding counts as zeros.
    pub(super) fn means_of_windows(&self, along: &[Sliding]) -> Result<Raw> {
        self.pool(along, Scalar::Int(0), |windows, within| Expr::leaf(windows).reduce(Reduce::Mean, within))
    }

    /// The largest element of each window of the last axes. The first of equals takes the whole gradient.
    pub(super) fn maxima_of_windows(&self, along: &[Sliding]) -> Result<Raw> {
        self.pool(along, Reduce::Max.identity(self.dtype()), |windows, within| {
            if !windows.is_tracked() {
                return Expr::leaf(windows).reduce(Reduce::Max, within);
            }
            // Rows first, then the best row, finds the first maximum in row-major order.
            let counting = windows.rank() - 2 * along.len();
            along.iter().enumerate().rev().try_fold(windows.clone(), |x, (at, sliding)| {
                let last = x.rank() - 1;
                let out = Sources::new((0..last).map(|axis| (Some(axis), Some(axis))));
                x.take_trusted(
                    last,
                    &past_padding(sliding, x.arg_reduce(&[last], true)?, counting + at)?,
                    &out,
                )
            })
        })
    }

    /// From each window of the last axes, the element at the row-major place that `taps` gives.
    pub(super) fn pick_from_windows(&self, along: &[Sliding], taps: &Raw) -> Result<Raw> {
        self.pool(along, Scalar::Int(0), |windows, within| {
            let (dims, counting) = (windows.dims(), windows.rank() - along.len());
            let places = Expr::position(&[dims[counting..].iter().product()], 0, self.place())?.eval()?;
            let places = Expr::leaf(&places.reshape(&dims[counting..])?);
            let places = places.broadcast(dims, &within.iter().collect::<Dims>());
            let chosen = Expr::repeated(&taps.reshape(&dims[..counting])?, dims, within).cast(DType::I64);
            Expr::leaf(windows).fill_where(chosen.binary(Binary::Ne, places), 0.0).sum(within)
        })
    }

    fn pool(
        &self,
        along: &[Sliding],
        outside: Scalar,
        f: impl FnOnce(&Raw, AxisSet) -> Result<Raw>,
    ) -> Result<Raw> {
        let (n, (outer, space)) = (along.len(), self.dims().split_at(self.rank() - along.len()));
        // Windows add axes, so a high rank is folded first.
        let folded: Dims = [outer.iter().product()].into_iter().chain(space.iter().copied()).collect();
        let x = if outer.len() > 4 { self.reshape(&folded)? } else { self.unchanged() };
        let y = f(&x.slide(along, outside)?, (x.rank()..x.rank() + n).collect())?;
        y.reshape(&outer.iter().chain(&y.dims()[y.rank() - n..]).copied().collect::<Dims>())
    }
}

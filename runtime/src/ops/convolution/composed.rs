//! Convolution and pooling where a device has no kernel for them: views of the windows, then a contraction or a reduction.

use crate::autograd::{Raw, inverse, wide};
use crate::fuse::Expr;
use crate::named::Sources;
use shapewise_kernels::{AxisSet, Binary, DType, Dims, MAX_RANK, Reduce, Result, Scalar, Sliding};

/// Moves positions within windows, which `axis` counts, from the leading padding on to the first element. Padding is
/// the first maximum of a window that is all `-inf`.
fn past_padding(sliding: &Sliding, within: Raw, axis: usize) -> Result<Raw> {
    let &Sliding { size, stride, padding: [padding, _], dilation } = sliding;
    if padding == 0 {
        return Ok(within);
    }
    let window = Expr::position(&within.dims()[axis..=axis], 0, within.place())?;
    let overhang = window.number((padding + dilation - 1) as f64) - window * stride as f64;
    let first = (overhang / dilation as f64).with(Binary::Min, (size - 1) as f64);
    Expr::leaf(&within).binary(Binary::Max, first.broadcast(within.dims(), &[axis])).eval()
}

fn sized(head: &[usize], tail: &[usize]) -> Dims {
    head.iter().chain(tail).copied().collect()
}

impl Raw {
    /// This axis and the next, as one.
    fn merged(&self, axis: usize) -> Result<Raw> {
        let mut dims = self.shape();
        let inner = dims.remove(axis + 1);
        dims[axis] *= inner;
        self.reshape(&dims)
    }

    /// Adds up the windows that `axis` counts and the next axis lies within, and keeps `len` positions after the padding.
    fn overlapped(&self, axis: usize, along: Sliding, len: usize) -> Result<Raw> {
        let (sums, before) =
            (self.overlap_add(axis, along.stride, along.dilation, wide(self.dtype()))?, along.padding[0]);
        let missing = (before + len).saturating_sub(sums.dims()[axis]);
        Ok(sums.pad(&[(axis, 0, missing)], Scalar::Int(0))?.slice(axis, before, len, 1))
    }

    /// Runs `f` with the axes at `last` moved to the end, and moves as many of its result's back to their places.
    pub fn at_the_end(&self, last: &[usize], f: impl FnOnce(&Raw) -> Result<Raw>) -> Result<Raw> {
        let order = self.order_ending(last);
        Ok(f(&self.permute(&order))?.permute(&inverse(&order)))
    }

    /// Turns the last axes into as many axes that count windows, followed by as many within a window.
    fn slide(&self, along: &[Sliding], outside: Scalar) -> Result<Raw> {
        let first = self.rank() - along.len();
        let mut margins = [(0, 0, 0); 3];
        for (at, sliding) in along.iter().enumerate() {
            margins[at] = (first + at, sliding.padding[0], sliding.padding[1]);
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
        if let [planes, ref rest @ ..] = *along
            && n == 3
        {
            // Three pairs of axes would pass the greatest rank, so the taps along the first become more channels.
            let x = self.reshape(&sized(&[outer.iter().product()], inner))?.permute(&[0, 1, 3, 4, 2]);
            let x = x.slide(&[planes], Scalar::Int(0))?.permute(&[0, 4, 1, 5, 2, 3]);
            let y = x.merged(2)?.convolve_windows(&weight.merged(1)?, rest, groups)?.move_axis(1, 2);
            return y.reshape(&sized(outer, &y.dims()[1..]));
        }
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

    /// The transpose of [`Raw::convolve_windows`]: from `[.., out, windows..]`, it gives `[.., channels, lens..]`, which
    /// is wide.
    pub(super) fn spread_windows(
        &self,
        weight: &Raw,
        along: &[Sliding],
        groups: usize,
        lens: &[usize],
    ) -> Result<Raw> {
        let (n, channels) = (along.len(), weight.dims()[1] * groups);
        let (outer, inner) = self.dims().split_at(self.rank() - n - 1);
        let (items, dims) = (outer.iter().product(), sized(&sized(outer, &[channels]), lens));
        if let [planes, ref rest @ ..] = *along
            && n == 3
        {
            let x = self.reshape(&sized(&[items], inner))?.move_axis(1, 2);
            let y = x.spread_windows(&weight.merged(1)?, rest, groups, &lens[1..])?;
            let y = y.reshape(&sized(&[items, inner[1], channels, planes.size], &lens[1..]))?;
            return y.move_axis(1, 2).overlapped(2, planes, lens[0])?.reshape(&dims);
        }
        // The patches are only parts of sums, which half precision would round, or could not hold.
        let x = self.wide().eval()?.reshape(&sized(&[items, groups, inner[0] / groups], &inner[1..]))?;
        let weight =
            weight.wide().eval()?.reshape(&sized(&[groups, inner[0] / groups], &weight.dims()[1..]))?;

        // [group, channel, window.., item, space..], for the reason that `convolve_windows` gives.
        let own = (2..3 + n).map(|axis| (Some(axis), None));
        let free = [0].into_iter().chain(3..3 + n).map(|axis| (None, Some(axis)));
        let patches = weight.dot(
            &x,
            &[(1, 2)],
            &Sources::new([(Some(0), Some(1))].into_iter().chain(own).chain(free)),
        )?;
        let pairs = (0..n).flat_map(|at| [3 + n + at, 2 + at]);
        let mut y = patches.permute(&[2 + n, 0, 1].into_iter().chain(pairs).collect::<Dims>());
        for (at, (&along, &len)) in along.iter().zip(lens).enumerate() {
            y = y.overlapped(3 + at, along, len)?;
        }
        y.reshape(&dims)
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
        let x = if outer.len() + 2 * n > MAX_RANK { self.reshape(&folded)? } else { self.unchanged() };
        let y = f(&x.slide(along, outside)?, (x.rank()..x.rank() + n).collect())?;
        y.reshape(&outer.iter().chain(&y.dims()[y.rank() - n..]).copied().collect::<Dims>())
    }
}

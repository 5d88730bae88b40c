//! Pooling by position over bins that differ in size, and its derivatives.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use crate::fuse::Expr;
use shapewise_kernels::{AxisSet, Binary, Bins, Cut, Dims, Error, Reduce, Result, Sliding, Window};

/// The kernel of bins has images in its lanes. With fewer than this, a plain mean that is scaled afterwards is faster.
const FEWEST_IMAGES: usize = 6;
/// Up to this many elements, the calls of that scaling would cost more than it saves.
const SMALL: usize = 2048;

/// The means of bins, or their transpose.
#[derive(Clone, Copy)]
struct Means {
    bins: Bins,
    /// For the transpose, the sizes of what was pooled.
    spreads_to: Option<Dims>,
}

impl Means {
    fn apply(self, x: &Raw) -> Result<Raw> {
        let result = match &self.spreads_to {
            None => self.bins.means(x.array()),
            Some(dims) => self.bins.means_gradient(x.array(), dims),
        };
        Ok(record(self, &[x], result?))
    }
}

impl Op for Means {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let transpose = Self { spreads_to: self.spreads_to.xor(Some(saved.outline(0).dims)), ..*self };
        sink.add(0, transpose.apply(&upstream)?)
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        self.apply(&tangents.or_zeros(0)?)
    }
}

/// `count` windows side by side.
fn side_by_side(size: usize, count: usize) -> Sliding {
    Sliding { size, stride: if count == 1 { 1 } else { size }, ..Sliding::NONE }
}

impl Raw {
    /// The mean of each window. Along each axis, this much of the padding at each end is `counted` as zeros, and the
    /// rest is left out.
    pub fn avg_pool_counting(&self, window: Window, counted: [[usize; 2]; 3]) -> Result<Raw> {
        if window.along().iter().zip(counted).all(|(along, counted)| along.padding == counted) {
            return self.avg_pool(window);
        }
        let along = [0, 1, 2].map(|at| Cut::Windows { sliding: window.along[at], counted: counted[at] });
        let bins = Bins { axes: window.axes, along };
        let positions =
            window.axes.iter().fold(FEWEST_IMAGES, |all, &axis| all.saturating_mul(self.dims()[axis]));
        if (self.count() >= positions || self.count() <= SMALL) && bins.has_kernels(self.array()) {
            return Means { bins, spreads_to: None }.apply(self);
        }
        let padded = self.wide().eval()?.avg_pool(window)?;
        let mut means = Expr::leaf(&padded);
        for ((&axis, along), [before, after]) in window.axes.iter().zip(window.along()).zip(counted) {
            let Sliding { size, stride, padding: [padding, _], dilation } = *along;
            let taps_before = |padded_position: usize| -> Result<Expr> {
                let window = Expr::position(&padded.dims()[axis..=axis], 0, self.place())?;
                let room = window.number((padded_position + dilation - 1) as f64) - window * stride as f64;
                Ok((room.with(Binary::Max, 0.0) / dilation as f64).with(Binary::Min, size as f64))
            };
            let taps = taps_before(padding + self.dims()[axis] + after)? - taps_before(padding - before)?;
            let share = (taps.cast(padded.dtype()) / size as f64).eval()?;
            means = means / Expr::leaf(&share).broadcast(padded.dims(), &[axis]);
        }
        means.cast(self.dtype()).eval()
    }

    /// The mean or the maximum of bins that cut each of the `axes`, which have elements, into as many as `counts` say.
    pub fn adaptive_pool(&self, axes: &[usize], counts: &[usize], how: Reduce) -> Result<Raw> {
        let cuts = || {
            axes.iter()
                .copied()
                .zip(counts.iter().copied())
                .filter(|&(axis, count)| self.dims()[axis] != count)
        };
        let mut bins = Bins { axes: cuts().map(|(axis, _)| axis).collect(), along: [Cut::Even(1); 3] };
        if bins.axes.is_empty() {
            return Ok(self.unchanged());
        }
        if cuts().all(|(axis, count)| self.dims()[axis].is_multiple_of(count)) {
            let mut window = Window { axes: bins.axes, along: [Sliding::NONE; 3] };
            for (along, (axis, count)) in window.along.iter_mut().zip(cuts()) {
                *along = side_by_side(self.dims()[axis] / count, count);
            }
            return if how == Reduce::Max { self.max_pool(window) } else { self.avg_pool(window) };
        }
        bins.along.iter_mut().zip(cuts()).for_each(|(cut, (_, count))| *cut = Cut::Even(count));
        match how {
            // The last axis first, which finds the first maximum in row-major order.
            _ if !bins.has_kernels(self.array()) => cuts()
                .rev()
                .try_fold(self.unchanged(), |x, (axis, count)| x.pool_gathered(axis, count, how))?
                .cast(self.dtype()),
            Reduce::Max if self.is_tracked() => {
                self.pick_at(&bins.axes, &bins.positions_of_maxima(self.array())?.into())
            }
            Reduce::Max => bins.maxima(self.array()).map(Raw::from),
            _ => Means { bins, spreads_to: None }.apply(self),
        }
    }

    /// Pools one axis into `count` bins, from a copy in which a short bin repeats its last element. Means of half
    /// precision stay wide.
    fn pool_gathered(&self, axis: usize, count: usize, how: Reduce) -> Result<Raw> {
        let (len, mut dims) = (self.dims()[axis], self.shape());
        dims[axis] = count;
        if count == 0 {
            return Ok(self.slice(axis, 0, 0, 1));
        }
        len.checked_mul(count)
            .filter(|&product| product < 1 << f64::MANTISSA_DIGITS)
            .ok_or(Error::TooLarge)?;
        let longest = len.div_ceil(count) + usize::from(!len.is_multiple_of(count));
        let position = |axis: usize| Expr::position(&[count, longest], axis, self.place());
        let wanted = (position(0)? * len as f64 / count as f64 + position(1)?).eval()?;
        let last = ((position(0)? * len as f64 + (len - 1) as f64) / count as f64).eval()?;
        let ids = Expr::leaf(&wanted).binary(Binary::Min, Expr::leaf(&last)).eval()?;

        let [outer, inner] = [&dims[..axis], &dims[axis + 1..]].map(|dims| dims.iter().product());
        let gathered = self.reshape(&[outer, len, inner])?.take_list(1, &ids.reshape(&[count * longest])?)?;
        if how == Reduce::Max {
            let window = Window { axes: [1].into(), along: [side_by_side(longest, count); 3] };
            return gathered.max_pool(window)?.reshape(&dims);
        }
        let gathered = gathered.reshape(&[outer, count, longest, inner])?;
        let is_repeated = Expr::leaf(&wanted).binary(Binary::Gt, Expr::leaf(&last));
        let sums = gathered
            .wide()
            .fill_where(is_repeated.broadcast(gathered.dims(), &[1, 2]), 0.0)
            .sum(AxisSet::one(2))?;
        let lens = Expr::leaf(&last.select(1, 0)) - Expr::leaf(&wanted.select(1, 0)) + 1.0;
        (Expr::leaf(&sums) / lens.cast(sums.dtype()).broadcast(sums.dims(), &[1])).eval()?.reshape(&dims)
    }
}

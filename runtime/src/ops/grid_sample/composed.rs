//! Grid sampling from look-ups, scatters and chains. This runs on a GPU, and can be differentiated again.

use crate::autograd::{Outline, Raw, wide};
use crate::fuse::Expr;
use crate::named::Sources;
use shapewise_kernels::plan::{CUBIC_SLOPE, Filter};
use shapewise_kernels::{self as kernels, AxisSet, Binary, DType, Outside, Result, Ruler, Sampling, Unary};

/// One neighbour of every point along one axis. Each value is `[batch, point]`.
struct Tap {
    pixel: Raw,
    weight: Raw,
    /// The weight's derivative by the coordinate.
    slope: Raw,
}

/// The neighbours of every point.
pub(super) struct Taps<'a> {
    pictures: &'a Raw,
    grid: &'a Raw,
    /// Those along each axis of space.
    lines: Vec<Vec<Tap>>,
    /// NaN for a point with no position, and 0 for the others.
    lost: Raw,
}

fn negated(x: Expr) -> Expr {
    x.unary(Unary::Neg)
}

/// A position's image between the two mirrors, and 1 or -1 for the way in which that moves.
fn reflected(position: Expr, Ruler { start, period, .. }: Ruler) -> (Expr, Expr) {
    if period == 0.0 {
        return (position.clone() * 0.0, position.number(0.0));
    }
    let way = |x: &Expr, is_back: Expr| is_back.select(x.number(-1.0), x.number(1.0));
    let gap = position - start;
    let side = way(&gap, gap.clone().with(Binary::Lt, 0.0));
    let distance = gap * side.clone();
    let phase = distance.clone() - (distance / period).unary(Unary::Floor) * period;
    let (back, is_back) = (negated(phase.clone()) + period, phase.clone().with(Binary::Gt, period / 2.0));
    (is_back.clone().select(back, phase.clone()) + start, side * way(&phase, is_back))
}

/// The weight of each neighbour in turn and its slope, for a point that lies `t` past a pixel.
fn filter(filter: Filter, t: Expr) -> Vec<[Expr; 2]> {
    let (a, u) = (CUBIC_SLOPE, negated(t.clone()) + 1.0);
    let near = |t: &Expr, way: f64| {
        let weight = (t.clone() * (a + 2.0) - (a + 3.0)) * t.clone().unary(Unary::Square) + 1.0;
        [weight, (t.clone() * (3.0 * (a + 2.0)) - 2.0 * (a + 3.0)) * t.clone() * way]
    };
    let far = |t: &Expr, u: &Expr, way: f64| {
        [
            t.clone() * u.clone().unary(Unary::Square) * a,
            (u.clone() - t.clone() * 2.0) * u.clone() * (a * way),
        ]
    };
    match filter {
        Filter::Nearest | Filter::NearestExact => vec![[t.number(1.0), t.number(0.0)]],
        Filter::Linear => vec![[u, t.number(-1.0)], [t.clone(), t.number(1.0)]],
        Filter::Cubic => vec![far(&t, &u, 1.0), near(&t, 1.0), near(&u, -1.0), far(&u, &t, -1.0)],
    }
}

/// The taps along an axis of `len` pixels, and which points have no position on it.
fn line(by: Sampling, len: usize, coordinates: &Raw) -> Result<(Vec<Tap>, Raw)> {
    let ruler @ Ruler { scale, start, limits: [low, high], .. } = by.ruler(len);
    let mut position = (coordinates.wide() + 1.0) * scale + start;
    let mut rate = position.number(scale);
    if by.outside == Outside::Reflection {
        let (image, way) = reflected(position, ruler);
        (position, rate) = (Expr::leaf(&image.eval()?), rate * way);
    }
    let is_lost = position.clone().unary(Unary::IsNan).eval()?;
    let (is_above, is_below) =
        (position.clone().with(Binary::Gt, low), position.clone().with(Binary::Lt, high));
    let rate = is_above
        .clone()
        .binary(Binary::And, is_below.clone())
        .select(rate, position.number(0.0))
        .eval()?
        .detach();
    let limit = is_above.clone().select(position.number(high), position.number(low));
    let position = is_above.binary(Binary::And, is_below).select(position, limit).eval()?;

    let rounding = if by.filter.taps() == 1 { Unary::Round } else { Unary::Floor };
    let before = Expr::leaf(&position.detach()).unary(rounding).eval()?;
    let first = if by.filter == Filter::Cubic { -1 } else { 0 };
    let neighbours = filter(by.filter, Expr::leaf(&position) - Expr::leaf(&before));
    let taps = neighbours.into_iter().zip(first..).map(|([weight, slope], step)| {
        let (pixel, last) = (Expr::leaf(&before) + f64::from(step), (len - 1) as f64);
        let is_mirrored = by.outside == Outside::Reflection && by.filter == Filter::Cubic;
        let image = if is_mirrored { reflected(pixel.clone(), ruler).0 } else { pixel.clone() };
        let inside = image.with(Binary::Max, 0.0).with(Binary::Min, last);
        let mut is_unread = Expr::leaf(&is_lost);
        if by.outside == Outside::Zeros {
            is_unread = is_unread.binary(Binary::Or, inside.clone().binary(Binary::Ne, pixel));
        }
        Ok(Tap {
            // A long axis's last position may have been rounded up.
            pixel: inside.cast(DType::I64).with(Binary::Min, last).eval()?,
            weight: weight.fill_where(is_unread.clone(), 0.0).eval()?,
            slope: (slope * Expr::leaf(&rate)).fill_where(is_unread, 0.0).eval()?,
        })
    });
    Ok((taps.collect::<Result<_>>()?, is_lost))
}

/// The axes of the samples, in the flat pictures and in the offsets.
fn sources() -> Sources {
    Sources::new([(Some(0), Some(0)), (Some(1), None), (None, Some(1))])
}

impl<'a> Taps<'a> {
    pub fn new(by: Sampling, pictures: &'a Raw, grid: &'a Raw) -> Result<Self> {
        let (mut lines, mut lost) = (Vec::new(), grid.detach().select(2, 0).wide().number(0.0));
        for (axis, &len) in pictures.dims()[2..].iter().enumerate() {
            let (taps, is_lost) = line(by, len, &grid.select(2, axis))?;
            lines.push(taps);
            lost = lost.fill_where(Expr::leaf(&is_lost), f64::NAN);
        }
        Ok(Self { pictures, grid, lines, lost: lost.eval()? })
    }

    /// Each combination of one tap along every axis, with the offset of its pixel in a flat picture.
    fn combinations(&self) -> impl Iterator<Item = Result<(Vec<&Tap>, Raw)>> {
        let count = self.lines[0].len();
        (0..count.pow(self.lines.len() as u32)).map(move |number| {
            let digit = |axis: u32| number / count.pow(axis) % count;
            let taps = Vec::from_iter(self.lines.iter().zip(0..).map(|(line, axis)| &line[digit(axis)]));
            let later = taps.iter().zip(&self.pictures.dims()[2..]).skip(1);
            let offset = later
                .fold(Expr::leaf(&taps[0].pixel), |at, (tap, &len)| at * len as f64 + Expr::leaf(&tap.pixel));
            Ok((taps, offset.eval()?))
        })
    }

    /// A combination's weight, or its derivative by one coordinate.
    fn weight(taps: &[&Tap], by: Option<usize>) -> Expr {
        let factor =
            |(axis, tap): (usize, &&Tap)| Expr::leaf(if by == Some(axis) { &tap.slope } else { &tap.weight });
        taps.iter().enumerate().map(factor).reduce(|a, b| a * b).expect("there is an axis")
    }

    /// A value for each point, repeated along the channels.
    fn repeated(&self, each: Expr) -> Expr {
        each.broadcast(&[self.grid.dims()[0], self.pictures.dims()[1], self.grid.dims()[1]], &[0, 2])
    }

    fn flat_dims(&self) -> [usize; 3] {
        let dims = self.pictures.dims();
        [dims[0], dims[1], dims[2..].iter().product()]
    }

    pub fn values(&self) -> Result<Raw> {
        let (flat, mut total) =
            (self.pictures.reshape(&self.flat_dims())?, self.repeated(Expr::leaf(&self.lost)));
        for combination in self.combinations() {
            let (taps, offsets) = combination?;
            let pixels = flat.take_trusted(2, &offsets, &sources())?;
            total = Expr::leaf(
                &(total + self.repeated(Self::weight(&taps, None)).times_slope(pixels.wide())).eval()?,
            );
        }
        total.cast(flat.dtype()).eval()
    }

    pub fn picture_gradient(&self, upstream: &Raw) -> Result<Raw> {
        let (dtype, place) = (upstream.dtype(), upstream.place());
        let mut total = Outline { dims: self.flat_dims().into(), dtype: wide(dtype), place }.full(0.0)?;
        for combination in self.combinations() {
            let (taps, offsets) = combination?;
            let terms = self.repeated(Self::weight(&taps, None)).times_slope(upstream.wide()).eval()?;
            total = kernels::trusting_indices(place, || total.scatter_add(2, &offsets, &terms, &sources()))?;
        }
        total.cast(dtype)?.reshape(self.pictures.dims())
    }

    pub fn grid_gradient(&self, upstream: &Raw) -> Result<Raw> {
        let (flat, channels) = (self.pictures.reshape(&self.flat_dims())?, AxisSet::one(1));
        let kept = Expr::leaf(upstream).with(Binary::Ne, 0.0).cast(DType::F32).sum(channels)?;
        let spoilt = Expr::leaf(&self.lost).fill_where(Expr::leaf(&kept).with(Binary::Eq, 0.0), 0.0);
        let (dims, place) = (self.grid.dims(), self.grid.place());
        let mut total = spoilt.broadcast(dims, &[0, 1]).eval()?;
        for combination in self.combinations() {
            let (taps, offsets) = combination?;
            let pixels = flat.take_trusted(2, &offsets, &sources())?;
            let product = upstream.wide().times_slope(pixels.wide()).sum(channels)?;
            let slope_by = |axis| Self::weight(&taps, Some(axis)).broadcast(dims, &[0, 1]);
            let mut slopes = slope_by(0);
            for axis in 1..taps.len() {
                slopes = Expr::position(dims, 2, place)?
                    .with(Binary::Eq, axis as f64)
                    .select(slope_by(axis), slopes);
            }
            total = (Expr::leaf(&total) + slopes.times_slope(Expr::leaf(&product).broadcast(dims, &[0, 1])))
                .eval()?;
        }
        total.cast(upstream.dtype())
    }
}

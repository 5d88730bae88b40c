//! Grid sampling and its two gradients. Every sum has one thread and one order.

/// Runs `$body` with `$taps` as a constant for the commonest number, so that its loop is unrolled.
macro_rules! unrolled {
    ($count:expr, |$taps:ident| $body:expr) => {
        crate::with_wide_vectors(
            #[inline(always)]
            || match $count {
                4 => {
                    let $taps = 4;
                    $body
                }
                $taps => $body,
            },
        )
    };
}

mod gather;
mod scatter;
mod tile;

use half::{bf16, f16};

use super::copy::{copy, copy_into};
use super::number::{Number, Real};
use crate::ops::Sampled;
use crate::{Array, DType, Dims, Layout, Place, Result, Sampling, Scalar};
use gather::Slab;
use scatter::picture_gradient;

/// Small pictures are rearranged several at a time, up to this many elements.
const SLAB: usize = 1 << 17;

/// An element of a picture, which is read where it lies.
trait Pixel: Copy {
    type Wide: Real;
    fn wide(self) -> Self::Wide;
}

macro_rules! pixels {
    ($($E:ty => $Wide:ty: $convert:expr;)*) => {$(
        impl Pixel for $E {
            type Wide = $Wide;
            #[inline(always)]
            fn wide(self) -> $Wide {
                $convert(self)
            }
        }
    )*};
}
pixels! {
    f32 => f32: f32::from;
    f64 => f64: f64::from;
    f16 => f32: f16::to_f32_const;
    bf16 => f32: |x: bf16| f32::from_bits(u32::from(x.to_bits()) << 16);
}

pub(super) fn sample(out: &mut Array, task: Sampling, grid: &Array, which: Sampled<'_>) -> Result<()> {
    match grid.dtype() {
        DType::F64 => run::<f64>(out, task, grid, which),
        DType::F16 => run::<f16>(out, task, grid, which),
        DType::BF16 => run::<bf16>(out, task, grid, which),
        _ => run::<f32>(out, task, grid, which),
    }
}

fn run<E: Pixel>(out: &mut Array, task: Sampling, grid: &Array, which: Sampled<'_>) -> Result<()>
where
    E::Wide: Pixel<Wide = E::Wide>,
{
    match which {
        Sampled::Values { pictures } => read::<E>(Slab { task, out, grid, upstream: None }, pictures),
        Sampled::GridGradient { pictures, upstream } => {
            let totals = Array::full(out.dims(), Scalar::Int(0), E::Wide::HELD, Place::Cpu)?;
            read::<E>(Slab { task, out: &totals, grid, upstream: Some(upstream) }, pictures)?;
            copy(out, &totals)
        }
        Sampled::PictureGradient { upstream } => match out.dims()[1] {
            1 => picture_gradient::<E::Wide, 1>(out, task, grid, upstream),
            2..=4 => picture_gradient::<E::Wide, 4>(out, task, grid, upstream),
            5..32 => picture_gradient::<E::Wide, 8>(out, task, grid, upstream),
            _ => picture_gradient::<E::Wide, 16>(out, task, grid, upstream),
        },
    }
}

/// Where many pixels are read, it pays to bring the channels of each together first.
fn read<E: Pixel>(slab: Slab<'_>, pictures: &Array) -> Result<()>
where
    E::Wide: Pixel<Wide = E::Wide>,
{
    let (dims, points) = (pictures.dims(), slab.grid.dims()[1]);
    let reads = points.saturating_mul(slab.task.filter.taps().pow(dims.len() as u32 - 2));
    match dims[1] {
        channels if channels == 1 || reads < dims[2..].iter().product::<usize>() / 2 => {
            // SAFETY: a pixel is one element.
            unsafe { slab.read::<E, 1>(pictures, [0, 0]) }
        }
        ..=4 => rearranged::<E::Wide, 4>(slab, pictures),
        5..=8 => rearranged::<E::Wide, 8>(slab, pictures),
        _ => rearranged::<E::Wide, 16>(slab, pictures),
    }
}

/// Reads `N` channels of a few pictures at a time, from a copy in which they are adjacent.
fn rearranged<T: Real + Pixel<Wide = T>, const N: usize>(slab: Slab<'_>, pictures: &Array) -> Result<()> {
    let ([batch, channels], space) = ([0, 1].map(|axis| pictures.dims()[axis]), &pictures.dims()[2..]);
    let together = (SLAB / N / space.iter().product::<usize>()).clamp(1, batch);
    let mut order = Dims::counting(pictures.dims().len());
    order[1..].rotate_right(1);
    let stored: Dims = [together].into_iter().chain(space.iter().copied()).chain([N]).collect();
    // Lanes that hold no channel are computed too, so they must not be slow to compute with.
    let mut buffer = match channels.is_multiple_of(N) {
        true => Array::allocate(&stored, T::HELD, Place::Cpu),
        false => Array::full(&stored, Scalar::Int(0), T::HELD, Place::Cpu),
    }?;
    let whole = Layout::contiguous(&stored)?.permute(&order);
    for start in (0..batch).step_by(together) {
        for first in (0..channels).step_by(N) {
            let [count, lanes] = [together.min(batch - start), N.min(channels - first)];
            let region = whole.slice(0, 0, count, 1).slice(1, 0, lanes, 1);
            let part = pictures.layout().slice(0, start, count, 1).slice(1, first, lanes, 1);
            copy_into(&mut buffer, &region, &pictures.view(part))?;
            // SAFETY: the buffer has `N` elements at each pixel.
            unsafe { slab.read::<T, N>(&buffer.view(region), [start, first]) }?;
        }
    }
    Ok(())
}

/// The work on `[batch, channel, ..]` of the pictures.
fn work(task: Sampling, pictures: &Array, grid: &Array) -> usize {
    let taps = task.filter.taps().pow(grid.dims()[2] as u32);
    (pictures.dims()[0] * grid.dims()[1]).saturating_mul((pictures.dims()[1] + 8) * taps)
}

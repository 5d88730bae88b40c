//! Reading a picture between its pixels, at the points of a grid.

use super::{MAX_SPACE, check_alike, check_countable, check_dims, check_dtype};
use crate::backend::Backend;
use crate::error::{ensure, invalid};
use crate::plan::Filter;
use crate::{Array, Dims, Result};

/// What lies beyond the edges of a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outside {
    /// Zeros.
    Zeros,
    /// The nearest pixel.
    Border,
    /// Mirror images.
    Reflection,
}

/// The settings of grid sampling.
///
/// Pictures are `[batch, channel, space..]`, the grid is `[batch, point, coordinate]` with one coordinate for each axis
/// of space in turn, and the samples are `[batch, channel, point]`. A pixel whose weight is 0 is not read. A point with
/// a NaN for a position reads none, and gives NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampling {
    /// How neighbours are weighed.
    pub filter: Filter,
    /// What lies beyond the edges.
    pub outside: Outside,
    /// Whether -1 and 1 are the centres of the outermost pixels, rather than their outer edges.
    pub align_corners: bool,
    /// Whether the samples and the pictures' gradient are stored with their channels last.
    pub channels_last: bool,
}

/// How the coordinates along one axis become positions among its pixels.
#[derive(Clone, Copy, Debug)]
pub struct Ruler {
    /// A position is `(coordinate + 1) * scale + start`.
    pub scale: f64,
    /// The position of the coordinate -1, where the first mirror stands.
    pub start: f64,
    /// The distance after which reflections repeat. It is 0 if the two mirrors coincide.
    pub period: f64,
    /// Beyond these positions, the samples no longer change.
    pub limits: [f64; 2],
}

/// Which array the kernel of sampling computes, and what it reads besides the grid.
#[derive(Clone, Copy)]
pub(crate) enum Sampled<'a> {
    Values { pictures: &'a Array },
    PictureGradient { upstream: &'a Array },
    GridGradient { pictures: &'a Array, upstream: &'a Array },
}

impl Sampling {
    /// The ruler of an axis with `len` pixels.
    pub fn ruler(self, len: usize) -> Ruler {
        let len = len as f64;
        let (span, start) = if self.align_corners { (len - 1.0, 0.0) } else { (len, -0.5) };
        let is_clipped = self.outside != Outside::Zeros && self.filter != Filter::Cubic;
        let limits = if is_clipped { [0.0, len - 1.0] } else { [-3.0, len + 2.0] };
        Ruler { scale: span / 2.0, start, period: 2.0 * span, limits }
    }

    /// Whether the back end has the kernels below for these arrays. If not, the caller composes them.
    pub fn has_kernels(pictures: &Array, grid: &Array) -> bool {
        let fits = |&len: &usize| len > 0 && i32::try_from(len).is_ok();
        pictures.place().sample().is_some() && pictures.dims().iter().all(fits) && grid.layout().count() > 0
    }

    /// The samples.
    pub fn values(self, pictures: &Array, grid: &Array) -> Result<Array> {
        let dims = check(pictures, grid, None)?;
        self.run(&dims, self.channels_last, grid, Sampled::Values { pictures })
    }

    /// The gradient of the pictures, given that of the samples.
    pub fn picture_gradient(self, pictures: &Array, grid: &Array, upstream: &Array) -> Result<Array> {
        check(pictures, grid, Some(upstream))?;
        self.run(pictures.dims(), self.channels_last, grid, Sampled::PictureGradient { upstream })
    }

    /// The gradient of the grid, given that of the samples.
    pub fn grid_gradient(self, pictures: &Array, grid: &Array, upstream: &Array) -> Result<Array> {
        check(pictures, grid, Some(upstream))?;
        self.run(grid.dims(), false, grid, Sampled::GridGradient { pictures, upstream })
    }

    fn run(self, dims: &[usize], channels_last: bool, grid: &Array, which: Sampled<'_>) -> Result<Array> {
        let kernel =
            grid.place().sample().ok_or_else(|| invalid(format_args!("this device cannot sample")))?;
        let (mut stored, mut order) = (Dims::from(dims), Dims::counting(dims.len()));
        if channels_last {
            stored[1..].rotate_left(1);
            order[1..].rotate_right(1);
        }
        let out = Array::allocate(&stored, grid.dtype(), grid.place())?;
        let layout = out.layout().permute(&order);
        out.into_view(layout).filled_by(|out| kernel(out, self, grid, which))
    }
}

/// Returns the sizes of the samples.
fn check(pictures: &Array, grid: &Array, upstream: Option<&Array>) -> Result<[usize; 3]> {
    const OP: &str = "grid_sample";
    check_dtype(OP, pictures.dtype(), pictures.dtype().is_float())?;
    check_alike(OP, pictures, grid)?;
    [pictures, grid].into_iter().try_for_each(check_countable)?;
    let (dims, space) = (pictures.dims(), pictures.dims().len().saturating_sub(2));
    ensure!(
        (1..=MAX_SPACE).contains(&space) && grid.dims().len() == 3,
        "{OP}: an operand has the wrong rank"
    );
    check_dims(OP, grid, &[dims[0], grid.dims()[1], space])?;
    ensure!(Sampling::has_kernels(pictures, grid), "{OP}: there is no kernel for sizes {dims:?}");
    let samples = [dims[0], dims[1], grid.dims()[1]];
    if let Some(upstream) = upstream {
        check_alike(OP, pictures, upstream)?;
        check_dims(OP, upstream, &samples)?;
    }
    Ok(samples)
}

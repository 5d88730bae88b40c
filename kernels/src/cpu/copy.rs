//! Copies and fills.

use super::grid::{Grid, transfer};
use super::parallel::split;
use super::streaming_stores::Bypass;
use super::walk::{Walk, origin};
use crate::dtype::with_element;
use crate::{Array, Dims, Element, Layout, Result, Scalar};

/// Bytes per tile of a small array. Both sides of a transpose then stay in the first-level cache.
const BLOCK: usize = 16 << 10;

/// Also casts.
pub(crate) fn copy(out: &mut Array, x: &Array) -> Result<()> {
    copy_into(out, &{ *out.layout() }, x)
}

pub(super) fn copy_into(dest: &mut Array, region: &Layout, x: &Array) -> Result<()> {
    let mut walk = Walk::merged(region, std::slice::from_ref(x), &[]);
    let block = BLOCK / x.dtype().size().max(dest.dtype().size());
    let is_long = region.count() >= 64 * block && !walk.is_turned();
    walk.cut_for_memory(if is_long { 4 * block } else { block });
    let to = Grid { start: dest.address(region.offset()), ..origin(dest) };
    // A transposed tile would need a pass of its own through the cache first, which costs what bypassing gains.
    let large = Bypass::suits(to.dtype, region.count(), false) && !walk.is_turned();
    split(walk.count(), region.count() * 2, |tiles| {
        let bypass = Bypass::new(large, walk.tile_len())?;
        let mut tile = walk.seek(tiles.start);
        for _ in tiles {
            let (to, from) = (tile.grid(0, to), tile.grid(1, origin(x)));
            // SAFETY: the tile lies inside both layouts, and no other covers its part of the destination.
            unsafe {
                match &bypass {
                    Some(bypass) => bypass.transfer(to, from, tile.size()),
                    None => transfer(to, from, tile.size()),
                }
            }
            tile.advance();
        }
        Ok(())
    })
}

pub(crate) fn fill(out: &mut Array, value: Scalar) -> Result<()> {
    fill_region(out, &Layout::contiguous(&[out.layout().count()])?, value)
}

pub(super) fn fill_region(dest: &mut Array, region: &Layout, value: Scalar) -> Result<()> {
    let one = with_element!(dest.dtype(), E => Array::from_slice(&[], &[E::from_scalar(value)]))?;
    let still = Dims::filled(0, region.dims().len());
    copy_into(dest, region, &one.into_view(Layout::new(region.dims(), &still, 0)))
}

/// A row-major copy of `x` in the type that it widens to.
pub(super) fn widen(x: &Array) -> Result<Array> {
    Array::allocate(x.dims(), super::number::widened(x.dtype()), x.place())?.filled_by(|out| copy(out, x))
}

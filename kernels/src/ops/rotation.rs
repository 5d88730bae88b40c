//! Turns pairs of elements by given angles.

use super::{check_axis, check_dims, check_dtype, check_place};
use crate::backend::Backend;
use crate::error::ensure;
use crate::{Array, DType, Dims, Result};

const OP: &str = "rotary";

/// Takes the first elements along an axis as points of a plane, and turns each. The others stay as they are.
#[derive(Clone, Copy, Debug)]
pub struct Rotation<'a> {
    /// The operand.
    pub x: &'a Array,
    /// The cosine and the sine of each angle, where the point has its two coordinates. It has the sizes of `x`, but
    /// may be shorter along the axis, and holds `f32` for half precision.
    pub angles: &'a Array,
    /// The axis along which the points lie.
    pub axis: usize,
    /// Whether a point's coordinates are neighbours. Otherwise all the first come before all the second.
    pub interleaved: bool,
    /// Whether to turn the other way.
    pub inverse: bool,
}

impl Rotation<'_> {
    /// The result, with the sizes of `x`.
    pub fn run(&self) -> Result<Array> {
        let &Self { x, angles, axis, .. } = self;
        check_dtype(OP, x.dtype(), x.dtype().is_float())?;
        let computed = if x.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
        check_dtype(OP, angles.dtype(), angles.dtype() == computed)?;
        check_place(angles, x.place())?;
        check_axis(OP, x, axis)?;
        check_axis(OP, angles, axis)?;
        let (mut dims, turned) = (Dims::from(x.dims()), angles.dims()[axis]);
        ensure!(turned <= dims[axis] && turned % 2 == 0, "{OP}: cannot pair {turned} of {}", dims[axis]);
        dims[axis] = turned;
        check_dims(OP, angles, &dims)?;
        if turned == 0 {
            return x.copy();
        }
        Array::allocate(x.dims(), x.dtype(), x.place())?.filled_by(|out| x.place().rotate(out, self))
    }
}

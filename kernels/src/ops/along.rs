//! Operations along one axis whose loops are defined outside this crate.

use super::{check_alike, check_axis, check_dims, check_dtype};
use crate::backend::Backend;
use crate::error::ensure;
use crate::{Array, DType, Dims, MAX_CONSTANTS, Result};

/// Writes one row of the result, which starts as zeros, given that row of each input.
pub type RowLoop<'a, T> = &'a (dyn Fn(&[&[T]], &mut [T]) + Sync);

/// What [`along_axis`] does to each row.
#[derive(Clone, Copy)]
pub struct RowKernel<'a> {
    /// The name used in messages.
    pub name: &'static str,
    /// The length of a row of the result.
    pub len: usize,
    /// The CPU's loop for every type of float.
    pub floats: RowLoop<'a, f64>,
    /// Its loop for every type of integer, if it takes them.
    pub integers: Option<RowLoop<'a, i64>>,
    /// The body of `row` in `cuda/along_axis.cu`. Without one it runs only on the CPU.
    pub cuda: Option<&'static str>,
    /// What that body reads as `constant`.
    pub constants: &'a [f64],
}

/// Runs `kernel` on each row that lies along `axis` in one input, or in two of equal sizes.
pub fn along_axis(kernel: &RowKernel<'_>, inputs: &[Array], axis: usize) -> Result<Array> {
    let &RowKernel { name, len, integers, constants, .. } = kernel;
    ensure!(matches!(inputs.len(), 1 | 2), "it must have one input or two");
    ensure!(constants.len() <= MAX_CONSTANTS, "it has more than {MAX_CONSTANTS} constants");
    let (x, dtype) = (&inputs[0], inputs[0].dtype());
    check_axis(name, x, axis)?;
    check_dtype(name, dtype, dtype.is_float() || (integers.is_some() && dtype != DType::Bool))?;
    for input in &inputs[1..] {
        check_alike(name, x, input)?;
        check_dims(name, input, x.dims())?;
    }
    let mut dims = Dims::from(x.dims());
    dims[axis] = len;
    Array::allocate(&dims, dtype, x.place())?.filled_by(|out| x.place().along_axis(out, kernel, inputs, axis))
}

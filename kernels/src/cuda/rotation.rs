//! Launches the kernel that turns pairs of elements.

use super::kernel::File;
use crate::plan::cuda::{Argument, Grid, Walk};
use crate::{Array, Dims, Result, Rotation};

pub(crate) fn rotate(out: &mut Array, task: &Rotation<'_>) -> Result<()> {
    let &Rotation { x, angles, axis, interleaved, inverse } = task;
    let [of_x, of_angles] = [x, angles].map(|array| Dims::from(array.layout().strides()));
    let position: Dims = (0..x.dims().len()).map(|at| usize::from(at == axis)).collect();
    let walk = Walk::new(x.dims().into(), vec![of_x, of_angles, position]);
    let arguments: [&dyn Argument; 9] =
        [out, x, angles, &walk, &of_x[axis], &of_angles[axis], &angles.dims()[axis], &interleaved, &inverse];
    // SAFETY: the walk follows both layouts, and the kernel reads no angle past their end. `out` is row-major.
    unsafe { File::Rotate.of(x.dtype()).launch(x.place(), Grid::flat(walk.count()), &arguments) }
}

//! Element-wise functions that are defined outside this crate.

use std::fmt;
use std::sync::Arc;

use crate::{DType, Program, Reg, Result};

/// The most numbers that an operation which is not built in can pass to a GPU.
pub const MAX_CONSTANTS: usize = 8;

/// A function with its settings, which programs share.
pub type Custom = Arc<dyn Function>;

/// A function of one or two floats.
pub trait Function: Send + Sync {
    /// The name used in messages.
    fn name(&self) -> &'static str;

    /// Its loop over slices of one length, for `f32` and half precision.
    fn single(&self, out: &mut [f32], operands: [&[f32]; 2]);

    /// The same for `f64`.
    fn double(&self, out: &mut [f64], operands: [&[f64]; 2]);

    /// The body of a CUDA function of `a`, also called `x`, and `b`. Without one it runs only on the CPU.
    fn cuda(&self) -> Option<&'static str>;

    /// What that body reads as `constant`.
    fn constants(&self) -> &[f64];

    /// Its slopes in a type, if it has any. The kernels do not use them.
    fn slopes(&self, dtype: DType) -> Result<Option<Slopes>>;
}

impl fmt::Debug for dyn Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The derivatives of a [`Function`].
#[derive(Debug)]
pub struct Slopes {
    /// Inputs 0 and 1 are the operands, and 2 is the result.
    pub program: Program,
    /// The step that is the slope by each operand.
    pub steps: Vec<Reg>,
}

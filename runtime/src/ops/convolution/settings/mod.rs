//! The settings of convolution and pooling.

mod conv;
mod per_axis;
mod pool;

use crate::ops::join::Border;
pub use conv::{Conv, RunTimeConv};
pub use per_axis::{Numbers, PerAxis};
pub use pool::{Pool, RunTimePool};

/// Any settings, with their types erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    /// That of a convolution's window is left at 1: it is the weight's.
    pub(crate) size: Numbers,
    pub(crate) stride: Numbers,
    /// Before each axis, and after it.
    pub(crate) padding: [Numbers; 2],
    pub(crate) dilation: Numbers,
    pub(crate) output_padding: Numbers,
    pub(crate) groups: usize,
    pub(crate) border: Border,
    pub(crate) ceil_mode: bool,
    pub(crate) excludes_padding: bool,
}

impl Steps {
    const PLAIN: Self = Self {
        size: Numbers::all(1),
        stride: Numbers::all(1),
        padding: [Numbers::all(0); 2],
        dilation: Numbers::all(1),
        output_padding: Numbers::all(0),
        groups: 1,
        border: Border::Zeros,
        ceil_mode: false,
        excludes_padding: false,
    };

    /// Those that are the same along each axis.
    const fn uniform(stride: usize, [before, after]: [usize; 2], dilation: usize) -> Self {
        let padding = [Numbers::all(before), Numbers::all(after)];
        Self { stride: Numbers::all(stride), padding, dilation: Numbers::all(dilation), ..Self::PLAIN }
    }
}

#[diagnostic::on_unimplemented(
    message = "expected the settings of a convolution, found `{Self}`",
    note = "write them as in `Conv::new().stride::<2>().padding::<1>()`",
    note = "error index: convolution-axes"
)]
pub trait ConvSettings: Copy {
    /// Whether there are groups, as a type.
    type Grouping;
    fn steps(self) -> Steps;
}

pub struct Grouped<const YES: bool>;

#[diagnostic::on_unimplemented(
    message = "expected the settings of pooling, found `{Self}`",
    note = "write them as in `Pool::size::<2>()`",
    note = "error index: convolution-axes"
)]
pub trait PoolSettings: Copy {
    /// Just `T`, but only for real settings: a check on it adds no second error.
    type Then<T>;
    fn steps(self) -> Steps;
}

//! A setting that is one number for all axes, or one for each.

use std::fmt;

/// A number for each of three axes, of which the first `given` were listed.
#[derive(Clone, Copy, Eq)]
pub struct Numbers {
    pub(crate) each: [usize; 3],
    pub(crate) given: usize,
}

impl Numbers {
    pub(super) const fn all(number: usize) -> Self {
        Self { each: [number; 3], given: 1 }
    }

    fn are_equal(&self) -> bool {
        self.each == [self.each[0]; 3]
    }

    /// Whether they are meant for this many axes. Equal numbers also serve fewer axes than were listed.
    pub(crate) fn suit(&self, axes: usize) -> bool {
        self.given == 1 || self.given == axes || (self.given > axes && self.are_equal())
    }
}

impl PartialEq for Numbers {
    fn eq(&self, other: &Self) -> bool {
        self.each == other.each && (self.given == other.given || self.are_equal())
    }
}

impl fmt::Debug for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.each[..self.given] {
            [all] => write!(f, "{all}"),
            ref each => write!(f, "{each:?}"),
        }
    }
}

/// `AXES` is how many axes there are, or 0 if that is not known yet.
#[diagnostic::on_unimplemented(
    message = "expected a `usize` for all axes, or an array with one for each axis, found `{Self}`",
    label = "this takes a size, such as `3`, or `[3, 5]` along two axes",
    note = "error index: convolution-axes"
)]
pub trait PerAxis<const AXES: usize = 0> {
    fn numbers(self) -> Numbers;
}
#[diagnostic::do_not_recommend]
impl<const AXES: usize> PerAxis<AXES> for usize {
    fn numbers(self) -> Numbers {
        Numbers::all(self)
    }
}

macro_rules! lists {
    ($($List:ty, $given:literal for $axes:literal;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl PerAxis<$axes> for $List {
            fn numbers(self) -> Numbers {
                let listed = <[usize; $given]>::from(self);
                Numbers { each: [listed[0], listed[1], listed[$given - 1]], given: $given }
            }
        }
    )*};
}
lists! {
    [usize; 2], 2 for 0;
    [usize; 2], 2 for 2;
    [usize; 3], 3 for 0;
    [usize; 3], 3 for 3;
    (usize, usize), 2 for 0;
    (usize, usize), 2 for 2;
    (usize, usize, usize), 3 for 0;
    (usize, usize, usize), 3 for 3;
}

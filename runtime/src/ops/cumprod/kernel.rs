//! The one kernel from which running products and all their derivatives follow, on any device. The CPU has faster
//! ones for the products and their first gradient.

use shapewise_kernels::{self as kernels, Array, Result, RowKernel};

/// What is carried along a row. In the last two, a term of 0 stays 0 whatever its factor, as a gradient must.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scan {
    /// `y[i] = y[i - 1] * a[i]`, from 1.
    Products,
    /// `y[i] = y[i - 1] * a[i] + b[i]`, from 0.
    Forward,
    /// `y[i] = y[i + 1] * a[i + 1] + b[i]`, which is the transpose of that.
    Backward,
}

impl Scan {
    /// `inputs` is `a`, and then `b` if there is one.
    pub fn run(self, inputs: &[Array], axis: usize) -> Result<Array> {
        let kernel = RowKernel {
            name: "cumprod",
            len: inputs[0].dims()[axis],
            floats: &|rows, out| self.row(rows[0], rows[rows.len() - 1], out),
            integers: Some(&|rows, out| products(rows[0], out, 1, i64::wrapping_mul)),
            cuda: Some(include_str!("kernel.cu")),
            constants: &[f64::from(self as u8)],
        };
        kernels::along_axis(&kernel, inputs, axis)
    }

    fn row(self, a: &[f64], b: &[f64], out: &mut [f64]) {
        let times = |term: f64, factor: f64| if term == 0.0 { 0.0 } else { term * factor };
        let (steps, mut carried) = (out.iter_mut().zip(a.iter().zip(b)), 0.0);
        match self {
            Self::Products => products(a, out, 1.0, |a, b| a * b),
            Self::Forward => steps.for_each(|(y, (&a, b))| {
                carried = times(carried, a) + b;
                *y = carried;
            }),
            Self::Backward => steps.rev().for_each(|(y, (&a, b))| {
                *y = carried + b;
                carried = times(*y, a);
            }),
        }
    }
}

fn products<T: Copy>(factors: &[T], out: &mut [T], mut product: T, times: impl Fn(T, T) -> T) {
    for (y, &factor) in out.iter_mut().zip(factors) {
        product = times(product, factor);
        *y = product;
    }
}

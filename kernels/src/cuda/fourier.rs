//! Fourier transforms, as passes of `fourier.cu`. A length with a large prime factor becomes a convolution with a
//! chirp, by Bluestein's method.

use super::kernel::File;
use crate::cpu::held;
use crate::error::ensure;
use crate::ops::Signal;
use crate::plan::cuda::{Argument, Butterflies, Walk};
use crate::{Array, DType, Dims, Fourier, Layout, Result, Transform};

/// What the rows of a [`Side`] hold.
#[derive(Clone, Copy)]
enum Form {
    Real,
    Half,
    Whole,
    /// Nothing is read: the kernel computes the chirp that a row is convolved with.
    Chirp,
}

/// `Signal` in the kernel, with the strides from row to row.
#[derive(Clone)]
struct Side {
    array: Array,
    rows: Dims,
    form: Form,
    /// The number of samples, and the strides of a sample and of a part.
    sizes: [usize; 3],
    is_chirped: bool,
}

impl Argument for Side {
    fn pack(&self, words: &mut Vec<u64>) {
        self.array.pack(words);
        let format = match self.array.dtype() {
            DType::F16 => 1,
            DType::BF16 => 2,
            _ => 0,
        };
        words.extend([format, self.form as u64]);
        self.sizes.pack(words);
        self.is_chirped.pack(words);
    }
}

/// What the passes of one call share.
struct Passes<'a> {
    plan: Butterflies,
    task: &'a Fourier,
    /// An array with the operand's place and element type.
    like: &'a Array,
}

impl Passes<'_> {
    /// Room for complex rows of the plan's length.
    fn buffer(&self, rows: &[usize]) -> Result<Side> {
        let (len, count) = (self.plan.len, rows.iter().product());
        let array = Array::allocate(&[count, len, 2], held(self.like.dtype()), self.like.place())?;
        let rows = Layout::row_major(rows).strides().iter().map(|stride| stride * 2 * len).collect();
        Ok(Side { array, rows, form: Form::Whole, sizes: [len, 2, 1], is_chirped: false })
    }

    /// Transforms the `rows` of `from`, each multiplied by `filter`, and scales them on their way to `out`.
    fn run(
        &self,
        [out, from]: [&Side; 2],
        rows: &[usize],
        mut filter: Option<&Array>,
        is_inverse: bool,
        scale: f64,
    ) -> Result<()> {
        let (kernel, len) = (File::Fourier.of(held(self.like.dtype())), self.plan.len);
        let (mut from, mut done) = (from.clone(), 1);
        for &radix in &self.plan.radices {
            let (to, scale) =
                if done * radix == len { (out.clone(), scale) } else { (self.buffer(rows)?, 1.0) };
            let starts = Walk::new(rows.into(), vec![to.rows, from.rows]);
            let (group, grid) = self.plan.launch(radix, starts.count());
            let (sizes, factors) = ([len, done, radix, group], [scale, self.task.mirrored]);
            let pass = Pass(sizes, [is_inverse, goes_back(self.task)], factors);
            // SAFETY: the walk and the strides follow the layouts of both sides, and the filter has `len` numbers.
            unsafe { kernel.launch(self.like.place(), grid, &[&to, &from, &filter.take(), &starts, &pass]) }?;
            (from, done) = (to, done * radix);
        }
        Ok(())
    }
}

/// `Pass` in the kernel.
struct Pass([usize; 4], [bool; 2], [f64; 2]);

impl Argument for Pass {
    fn pack(&self, words: &mut Vec<u64>) {
        self.0.pack(words);
        self.1.pack(words);
        self.2.pack(words);
    }
}

fn goes_back(task: &Fourier) -> bool {
    matches!(task.transform, Transform::ToReal | Transform::Inverse)
}

pub(super) fn fourier(out: &Signal, x: &Signal, task: &Fourier) -> Result<()> {
    let plan = Butterflies::new(task.len, held(x.real.dtype()).size());
    let (len, is_chirped) = (plan.len, plan.len != task.len);
    // The kernel squares a position in 64 bits.
    ensure!(!is_chirped || u32::try_from(task.len).is_ok(), "fft: a GPU cannot take {} samples", task.len);
    let side = |signal: &Signal, other: &Signal| {
        let mut rows = Dims::from(signal.real.layout().strides());
        let sizes = [task.len, rows.remove(task.axis), signal.imaginary.unwrap_or(0)];
        let form = match (signal.imaginary, other.imaginary) {
            (None, _) => Form::Real,
            (_, None) => Form::Half,
            _ => Form::Whole,
        };
        Side { array: signal.real.clone(), rows, form, sizes, is_chirped }
    };
    let (to, from, mut rows) = (side(out, x), side(x, out), Dims::from(x.real.dims()));
    rows.remove(task.axis);
    let passes = Passes { plan, task, like: &x.real };
    if !is_chirped {
        return passes.run([&to, &from], &rows, None, goes_back(task), task.scale);
    }
    let (filter, spectra) = (passes.buffer(&[])?, passes.buffer(&rows)?);
    let chirp = Side { form: Form::Chirp, rows: Dims::new(), ..from.clone() };
    passes.run([&filter, &chirp], &[], None, false, 1.0 / len as f64)?;
    passes.run([&spectra, &from], &rows, None, false, 1.0)?;
    passes.run([&to, &spectra], &rows, Some(&filter.array), true, task.scale)
}

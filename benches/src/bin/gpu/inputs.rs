//! Random inputs. They are drawn once for each element type, on the device, and every case takes views of them.

use std::sync::{Arc, OnceLock};

use shapewise::prelude::*;
use shapewise_pretrained::gpt2::Gpt2;

axes! { pub Flat, pub Row, pub Column, pub Batch, pub Head }

/// Each view starts on a multiple of this many elements, so it is aligned as a new tensor would be.
const ALIGNMENT: usize = 256;

/// What is made at its first use, and then serves every case.
pub struct Shared {
    pub device: Device,
    pub small: bool,
    pub gpt2: OnceLock<Result<Arc<Gpt2>, String>>,
    f32: OnceLock<Tensor![Flat]>,
    f16: OnceLock<Tensor![Flat; f16]>,
    bf16: OnceLock<Tensor![Flat; bf16]>,
}

impl Shared {
    pub fn new(device: Device, small: bool) -> Self {
        let (f32, f16, bf16) = Default::default();
        Self { device, small, gpt2: OnceLock::new(), f32, f16, bf16 }
    }

    fn samples<E: Real>(&self) -> &Tensor![Flat; E] {
        // The largest case takes two tensors of 2^27 elements, and a few rows.
        let count = if self.small { 16 * ALIGNMENT } else { (1 << 28) + (1 << 16) };
        E::slot(self).get_or_init(|| self.device.randn(Flat::of(count), &mut seeded(0)).cast::<E>())
    }
}

/// An element type that the benchmark uses.
pub trait Real: Float {
    const NAME: &str;
    fn slot(shared: &Shared) -> &OnceLock<Tensor![Flat; Self]>;
}

macro_rules! reals {
    ($($element:ident)*) => {$(
        impl Real for $element {
            const NAME: &str = stringify!($element);
            fn slot(shared: &Shared) -> &OnceLock<Tensor![Flat; Self]> {
                &shared.$element
            }
        }
    )*};
}
reals!(f32 f16 bf16);

/// One case's inputs: contiguous tensors of standard normal samples, which do not overlap.
pub struct Inputs<'a> {
    pub shared: &'a Shared,
    used: usize,
}

impl<'a> Inputs<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        Self { shared, used: 0 }
    }

    fn flat<E: Real>(&mut self, len: usize) -> Tensor![Flat; E] {
        let start = self.used;
        self.used += len.next_multiple_of(ALIGNMENT);
        self.shared.samples().slice(Flat, start..start + len)
    }

    pub fn vector<E: Real>(&mut self, len: usize) -> Tensor![Column; E] {
        self.flat(len).rename(Flat, Column)
    }

    pub fn matrix<E: Real>(&mut self, [rows, columns]: [usize; 2]) -> Tensor![Row, Column; E] {
        self.flat(rows * columns).windows(Flat, columns, Row, Column::of(columns))
    }

    pub fn batch<E: Real>(&mut self, [batch, rows, columns]: [usize; 3]) -> Tensor![Batch, Row, Column; E] {
        self.matrix([batch * rows, columns]).rename(Row, Flat).windows(Flat, rows, Batch, Row::of(rows))
    }

    pub fn heads<E: Real>(&mut self, sizes: [usize; 4]) -> Tensor![Batch, Head, Row, Column; E] {
        let [batch, heads, rows, columns] = sizes;
        let all = self.batch([batch * heads, rows, columns]);
        all.rename(Batch, Flat).windows(Flat, heads, Batch, Head::of(heads))
    }

    /// `count` positions below `limit`.
    pub fn ids(&self, count: usize, limit: usize) -> Tensor![Flat; i64] {
        self.shared.device.randint(Flat::of(count), 0..limit as i64, &mut seeded(1))
    }
}

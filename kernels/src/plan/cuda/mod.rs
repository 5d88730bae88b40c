//! How CUDA kernels and cuBLAS are called. The structs that are arguments mirror those in `cuda/*.cuh`.

mod attention;
mod fourier;
mod gemm;
mod grid;
mod order;
mod reduction;
mod rows;
mod scatter;
mod sort;
mod spare_blocks;
mod tiles;
mod walk;

pub use attention::{Pass, Schedule, Tiling, Variant};
pub use fourier::Butterflies;
pub use gemm::{Call, Gemm, Operand, Route, result_strides};
pub use grid::{Grid, Team};
pub use order::{contest, part_len};
pub use reduction::Reduction;
pub use rows::{Rows, Stage};
pub use scatter::{Scatter, Segments};
pub use sort::{Merge, Sort};
pub use spare_blocks::Spare;
pub use tiles::{Transpose, tiles};
pub use walk::{Divisor, Walk};

/// A kernel argument. Each is a whole number of 8-byte words, so there is no padding to agree on.
pub trait Argument {
    /// Appends the words.
    fn pack(&self, words: &mut Vec<u64>);
}

macro_rules! one_word {
    ($($ty:ty: |$x:ident| $word:expr;)*) => {$(
        impl Argument for $ty {
            fn pack(&self, words: &mut Vec<u64>) {
                let $x = *self;
                words.push($word);
            }
        }
    )*};
}

one_word! {
    u64: |x| x;
    usize: |x| x as u64;
    bool: |x| x.into();
    f64: |x| x.to_bits();
}

impl<T: Argument, const N: usize> Argument for [T; N] {
    fn pack(&self, words: &mut Vec<u64>) {
        self.iter().for_each(|item| item.pack(words));
    }
}

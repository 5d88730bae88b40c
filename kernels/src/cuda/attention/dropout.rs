//! Dropout on the weights, as kernels take it.

use crate::cuda::kernel::File;
use crate::plan::cuda::{Argument, Divisor, Grid};
use crate::{Array, DType, Result, WeightDropout};

/// `Dropout` in `dropout.cuh`.
impl Argument for WeightDropout {
    fn pack(&self, words: &mut Vec<u64>) {
        [self.seed, self.threshold().into(), self.gain().to_bits(), self.first as u64].pack(words);
        words.extend(self.gaps.as_flattened().iter().map(|&number| number as u64));
    }
}

pub(crate) fn kept_weights(out: &mut Array, dropout: WeightDropout, [query, key]: [usize; 2]) -> Result<()> {
    let (&[queries, keys], count) =
        (out.dims().last_chunk().expect("a matrix has two axes"), out.layout().count());
    let arguments: [&dyn Argument; 7] =
        [out, &count, &Divisor(queries), &Divisor(keys), &query, &key, &dropout];
    // SAFETY: `out` is contiguous and holds `count` elements.
    unsafe { File::KeptWeights.of(DType::Bool).launch(out.place(), Grid::flat(count), &arguments) }
}

//! A batch has an axis of its own, so its size comes with a name.
use shapewise::prelude::*;

axes! { Sample = 5, B }

fn main() {
    let x = ones(Sample);
    let cut = batches(&x, Sample, 2);
}

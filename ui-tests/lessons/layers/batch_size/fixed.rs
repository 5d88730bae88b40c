use shapewise::prelude::*;

axes! { Sample = 5, B }

pub fn main() {
    let x = ones(Sample);
    let cut = batches(&x, Sample, B::of(2));
    assert_eq!(cut.map(|x| x.len(B)).collect::<Vec<_>>(), [2, 2, 1]);
}

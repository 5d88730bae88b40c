//! Only a matrix is packed.
use shapewise::prelude::*;

axes! { T, Vocab = 64, D = 32 }

fn main() {
    let weights = ones((T::of(2), Vocab, D));
    let y = Packed::new(&weights, D, Packing::Q4_0).unwrap();
    println!("{y:?}");
}

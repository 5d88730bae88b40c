//! A packed matrix is contracted only along its blocks.
use shapewise::prelude::*;

axes! { T, Vocab = 64, D = 32 }

fn main() {
    let table = Packed::new(&ones((Vocab, D)), D, Packing::Q4_0).unwrap();
    let y = tensor!(ones((T::of(2), Vocab)).dot(table, Vocab));
    println!("{y:?}");
}

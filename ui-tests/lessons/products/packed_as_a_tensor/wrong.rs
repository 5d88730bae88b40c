//! Packed weights have no arithmetic.
use shapewise::prelude::*;

axes! { Vocab = 64, D = 32 }

fn main() {
    let table = Packed::new(&ones((Vocab, D)), D, Packing::Q4_0).unwrap();
    let y = tensor!(table.sum(D));
    println!("{y:?}");
}

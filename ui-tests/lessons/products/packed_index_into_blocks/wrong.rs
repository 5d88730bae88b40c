//! A packed matrix gives whole rows.
use shapewise::prelude::*;

axes! { T, Vocab = 64, D = 32 }

fn main() {
    let table = Packed::new(&ones((Vocab, D)), D, Packing::Q4_0).unwrap();
    let y = tensor!(table.take(D, [T; i64] = [3, 5]));
    println!("{y:?}");
}

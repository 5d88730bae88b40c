use shapewise::prelude::*;

axes! { T, Vocab = 64, D = 32 }

pub fn main() {
    let table = Packed::new(&ones((Vocab, D)), D, Packing::Q4_0).unwrap();
    let y = tensor!(table.take(Vocab, [T; i64] = [3, 5]));
    assert_eq!(y.to_vec(), [1.0; 64]);
}

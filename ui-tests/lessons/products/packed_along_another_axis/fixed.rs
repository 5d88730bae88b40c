use shapewise::prelude::*;

axes! { T, Vocab = 64, D = 32 }

pub fn main() {
    let table = Packed::new(&ones((Vocab, D)), D, Packing::Q4_0).unwrap();
    let y = tensor!(ones((T::of(2), Vocab)).dot(table.unpack(), Vocab));
    assert_eq!(y.to_vec(), [64.0; 64]);
}

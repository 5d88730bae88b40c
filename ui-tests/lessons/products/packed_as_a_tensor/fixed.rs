use shapewise::prelude::*;

axes! { Vocab = 64, D = 32 }

pub fn main() {
    let table = Packed::new(&ones((Vocab, D)), D, Packing::Q4_0).unwrap();
    let y = tensor!(table.unpack().sum(D));
    assert_eq!(y.to_vec(), [32.0; 64]);
}

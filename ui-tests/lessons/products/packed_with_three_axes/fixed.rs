use shapewise::prelude::*;

axes! { T, Vocab = 64, D = 32 }

pub fn main() {
    let weights = ones((T::of(2), Vocab, D));
    let y = Packed::new(&weights.select(T, 0), D, Packing::Q4_0).unwrap();
    assert_eq!(y.unpack().to_vec(), [1.0; 64 * 32]);
}

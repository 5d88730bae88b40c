use shapewise::prelude::*;

axes! { D = 2 }

pub fn main() {
    let (dropout, x) = (nn::Dropout::new(0.5), ones(D));
    let y = tensor!(dropout.forward(&(x + 1.0).relu(), Mode::eval()));
    assert_eq!(y.to_vec(), [2.0, 2.0]);
}

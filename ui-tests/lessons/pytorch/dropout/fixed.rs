use shapewise::prelude::*;

axes! { T = 2 }

pub fn main() {
    let x = ones(T);
    let y = nn::Dropout::new(0.1).forward(&x, Mode::eval());
    assert_eq!(y.to_vec(), [1.0, 1.0]);
}

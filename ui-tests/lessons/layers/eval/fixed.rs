use shapewise::prelude::*;

axes! { F = 3 }

pub fn main() {
    let model = nn::Dropout::new(0.5);
    let y = model.forward(&ones(F), Mode::eval());
    assert_eq!(y.to_vec(), [1.0; 3]);
}

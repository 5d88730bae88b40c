use shapewise::prelude::*;

axes! { B = 1, In = 2, Out = 3 }

pub fn main() {
    let (x, w) = (ones((B, In)), arange((Out, In)));
    let y = tensor!(x.dot(w, In).relu());
    assert_eq!(y.to_vec(), [1.0, 5.0, 9.0]);
}

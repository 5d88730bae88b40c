use shapewise::prelude::*;

axes! { F = 2 }

pub fn main() {
    let x = tensor!([F; i64] = [4, 9]);
    let y = tensor!(x.cast::<f32>().pow(0.5));
    assert_eq!(y.to_vec(), [2.0, 3.0]);
}

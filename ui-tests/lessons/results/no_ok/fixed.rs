use shapewise::prelude::*;

axes! { T = 3 }

fn scaled(values: Vec<f32>) -> shapewise::Result<Tensor![T]> {
    let x = Tensor::from_vec(T, values)?;
    Ok(tensor!(x * 2.0))
}

pub fn main() {
    let y = scaled(vec![1.0, 2.0, 3.0]).unwrap();
    assert_eq!(y.to_vec(), [2.0, 4.0, 6.0]);
}

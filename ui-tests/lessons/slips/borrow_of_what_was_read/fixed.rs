use shapewise::prelude::*;

axes! { D = 2 }

fn total(values: &[f32]) -> f32 {
    values.iter().sum()
}

pub fn main() {
    let x = ones(D);
    let sum = tensor!(total(&(x + 1.0).relu().to_vec()));
    assert_eq!(sum, 4.0);
}

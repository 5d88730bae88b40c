use shapewise::prelude::*;

axes! { N }

struct Exp2;

impl shapewise::custom::ElementWise for Exp2 {
    const NAME: &str = "exp2";

    fn value(&self, [x]: [f64; 1]) -> f64 {
        x.exp2()
    }
}

pub fn main() {
    let x = tensor!([N] = [1.0, 2.0]);
    let powers = tensor!((x + 1.0).map_elements(Exp2) * 2.0);
    assert_eq!(powers.to_vec(), [8.0, 16.0]);
}

use shapewise::prelude::*;

axes! { D = 2 }

pub fn main() {
    let norms = vec![nn::LayerNorm::new(D), nn::LayerNorm::new(D)];
    assert_eq!(norms.parameters()[2].name(), "1.weight");
}

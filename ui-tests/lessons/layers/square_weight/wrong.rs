//! The weight of a square layer needs two names for one axis.
use shapewise::prelude::*;

axes! { D = 2 }

fn main() {
    let layer = nn::Linear::new(D, D, &mut seeded(0));
    let weight = layer.weight();
}

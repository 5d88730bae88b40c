//! A layer is made from the names of its axes, which carry the sizes.
use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

fn main() {
    let layer = nn::Linear::new(4, 2, &mut seeded(0));
}

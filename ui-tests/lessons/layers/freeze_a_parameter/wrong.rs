//! A listed parameter is a copy, so it is the layer that is frozen.
use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

fn main() {
    let model = nn::Linear::new(In, Out, &mut seeded(0));
    model.parameters()[0].requires_grad_(false);
}

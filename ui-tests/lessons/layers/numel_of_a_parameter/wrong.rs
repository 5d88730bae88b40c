//! A parameter counts its elements as a tensor does.
use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

fn main() {
    let model = nn::Linear::new(In, Out, &mut seeded(0));
    let count = model.parameters()[0].numel();
}

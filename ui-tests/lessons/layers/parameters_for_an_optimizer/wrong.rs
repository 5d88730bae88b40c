//! An optimiser is made from its learning rate, and gets the model at each step.
use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

fn main() {
    let model = nn::Linear::new(In, Out, &mut seeded(0));
    let optimizer = optim::Adam::new(model.parameters());
}

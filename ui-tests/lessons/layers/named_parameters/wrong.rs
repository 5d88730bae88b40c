//! Each listed parameter knows its name.
use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

fn main() {
    let model = nn::Linear::new(In, Out, &mut seeded(0));
    let listed = model.named_parameters();
}

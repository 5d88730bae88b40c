//! A model saves and loads itself, and `to_archive` gives its tensors by name.
use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

fn main() {
    let model = nn::Linear::new(In, Out, &mut seeded(0));
    model.state_dict();
}

//! The axis that a layer writes has a name too.
use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

fn main() {
    let layer = nn::Linear::new(In, 2, &mut seeded(0));
}

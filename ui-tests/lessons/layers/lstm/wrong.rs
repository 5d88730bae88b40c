//! A recurrent layer is spelled as a Rust type is, and names the axis that it runs along.
use shapewise::prelude::*;

axes! { T = 3, In = 4, Hidden = 2 }

fn main() {
    let lstm = nn::LSTM::new(In, Hidden, &mut seeded(0));
}

//! A recurrent layer is a cell, and the loop over the steps is yours.
use shapewise::prelude::*;

axes! { T = 3, In = 4, Hidden = 2 }

fn main() {
    let cell = nn::LSTM::new(In, Hidden, &mut seeded(0));
}

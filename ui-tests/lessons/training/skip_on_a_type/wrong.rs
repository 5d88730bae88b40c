//! `skip` belongs on a field.
use shapewise::prelude::*;

axes! { In = 2 }

#[derive(Module)]
#[module(skip)]
struct Scale {
    gain: Tensor![In],
}

fn main() {
    let y = Scale { gain: ones(In).requires_grad() }.parameter_count();
    println!("{y:?}");
}

//! A module lists the tensors in its fields, and an attribute marks a buffer.
use shapewise::prelude::*;

axes! { F = 3 }

#[derive(Module)]
struct Centre {
    mean: Tensor![F],
}

fn main() {
    let model = Centre { mean: zeros(F) };
    model.register_buffer("mean", zeros(F));
}

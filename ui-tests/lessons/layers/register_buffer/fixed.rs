use shapewise::prelude::*;

axes! { F = 3 }

#[derive(Module)]
struct Centre {
    #[module(buffer)]
    mean: Tensor![F],
}

pub fn main() {
    let model = Centre { mean: zeros(F) };
    assert_eq!((model.buffers().len(), model.parameter_count()), (1, 0));
}

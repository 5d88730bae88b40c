use shapewise::prelude::*;

axes! { In = 2 }

#[derive(Module)]
struct Scale {
    gain: Tensor![In],
}

pub fn main() {
    let y = Scale { gain: ones(In).requires_grad() }.parameter_count();
    assert_eq!(y, 2);
}

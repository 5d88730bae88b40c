use shapewise::prelude::*;

axes! { D = 4, Class = 2 }

#[derive(Module)]
struct Head<In: Axis> {
    out: nn::Linear<In, Class>,
}

pub fn main() {
    let head = Head { out: nn::Linear::new(D, Class, &mut seeded(0)) };
    assert_eq!(head.parameter_count(), 10);
}

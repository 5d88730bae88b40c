use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

pub fn main() {
    let layer = nn::Linear::new(In, Out, &mut seeded(0));
    assert_eq!(layer.parameter_count(), 10);
}

use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

pub fn main() {
    let model = nn::Linear::new(In, Out, &mut seeded(0));
    let listed = model.parameters();
    assert_eq!(listed[1].name(), "bias");
}

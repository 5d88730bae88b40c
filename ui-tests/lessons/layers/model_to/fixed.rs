use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

pub fn main() {
    let mut model = nn::Linear::new(In, Out, &mut seeded(0));
    model.move_to(&Device::cpu());
    assert_eq!(model.weight().device(), Device::cpu());
}

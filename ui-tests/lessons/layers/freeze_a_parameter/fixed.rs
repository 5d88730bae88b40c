use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

pub fn main() {
    let mut model = nn::Linear::new(In, Out, &mut seeded(0));
    model.freeze();
    assert!(model.parameters()[0].is_frozen());
}

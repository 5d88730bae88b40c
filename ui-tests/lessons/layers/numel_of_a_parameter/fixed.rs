use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

pub fn main() {
    let model = nn::Linear::new(In, Out, &mut seeded(0));
    let count = model.parameters()[0].element_count();
    assert_eq!(count, 8);
}

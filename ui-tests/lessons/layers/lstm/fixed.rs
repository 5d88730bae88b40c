use shapewise::prelude::*;

axes! { T = 3, In = 4, Hidden = 2 }

pub fn main() {
    let lstm = nn::Lstm::new(In, Hidden, T, &mut seeded(0));
    let (outputs, last) = lstm.forward(&ones((T, In)), Mode::eval());
    assert_close!(outputs.select(T, 2), last.hidden.select(nn::Layers, 0));
}

use shapewise::prelude::*;

axes! { Joint = 2, Xy = 2 }

fn hand(angles: &Tensor![Joint]) -> Tensor![Xy] {
    let total = angles.cumsum(Joint);
    stack([total.cos().sum(Joint), total.sin().sum(Joint)], Xy)
}

pub fn main() {
    let (slopes, speeds) = (jacobian(hand, &zeros(Joint)), tensor!([Joint] = [1.0, 0.0]));
    let velocity = tensor!(slopes.dot(speeds, Joint));
    assert_eq!(velocity.to_vec(), [0.0, 2.0]);
}

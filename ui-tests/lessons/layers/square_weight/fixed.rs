use shapewise::prelude::*;

axes! { D = 2 }

pub fn main() {
    let layer = nn::Linear::new(D, D, &mut seeded(0));
    let weight = layer.twin_weight();
    assert_eq!(weight.sum(Twin::<D>).len(D), 2);
}

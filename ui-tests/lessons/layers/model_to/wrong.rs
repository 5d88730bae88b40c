//! A tensor is copied to a device, but a model moves there in place.
use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

fn main() {
    let mut model = nn::Linear::new(In, Out, &mut seeded(0));
    model.to(&Device::cpu());
}

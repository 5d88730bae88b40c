use shapewise::prelude::*;

axes! { #[independent] Env, T, Joint = 3 }

fn policy<N: Axis>(obs: &Tensor![N, Joint]) -> Tensor![N, Joint] {
    tensor!(obs - obs.mean(Joint))
}

pub fn main() {
    let one: Tensor![Joint] = tensor!([Joint] = [1.0, 2.0, 6.0]).lift(Joint, policy);
    assert_eq!(one.to_vec(), [-2.0, -1.0, 3.0]);

    let rollout = ones((Env::of(8), T::of(50), Joint));
    let many: Tensor![Env, T, Joint] = rollout.lift(Joint, policy);
    assert_eq!(many.sizes(), [8, 50, 3]);
}

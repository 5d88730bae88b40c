//! Derivatives of every kind, against those of the CPU in `f64`. `SHAPEWISE_TEST_DEVICE` names the device.

use crate::{assert_names, panic_of};
use shapewise::prelude::*;

axes! { T = 3, D = 4 }

fn device() -> Device {
    std::env::var("SHAPEWISE_TEST_DEVICE").map_or(Device::cpu(), |name| name.parse().unwrap())
}

fn derivatives<E: Float>(device: Device) -> Tensor![Rest; f64] {
    let rng = &mut seeded(0);
    let [x, v] = [(); 2].map(|()| randn((T, D), rng).cast::<E>().to(&device));
    let (x, w) = (x.requires_grad(), randn(D, rng).cast::<E>().to(&device).requires_grad());
    // A norm and attention have backward kernels of their own, which a pass that is recorded must not use.
    let block = |x: &Tensor![T, D; E]| -> Tensor![T, D; E] {
        let (w, mut rng) = (w.clone(), seeded(1));
        recompute(x, move |x| {
            let h =
                nn::Dropout::new(0.25).forward(&tensor!(x.layer_norm(D, w, w, 0.1)), Mode::train(&mut rng));
            tensor!(h.causal_attention(h.twin(T), x.twin(T), D, T, Twin<T>))
        })
    };
    let scan = |x: &Tensor![T, D; E]| {
        let mut states = x.map_gradient(|grad| grad * 0.5);
        for t in 1..T::LEN {
            let next = tensor!((states.select(T, t - 1) * w).tanh());
            tensor! { states.view_mut().select(T, t) += next; }
        }
        states
    };
    let slope = scan(&block(&x)).square().sum_all().grad(&x);
    let mut gradients = slope.square().mean_all().backward();
    gradients.set(&x, &jvp(|x| scan(&block(x)), &x, &v).1);
    let each: Tensor![T, D; E] = jacobian_each(|x| tensor!((x * w).logsumexp(D)), &x, T);
    let curvature: Tensor![D, Twin<D>; E] = hessian(|w| w.norm(D), &w);
    let parts = [slope, gradients.of(&x), each].map(|part| part.cast::<f64>().to_vec());
    let all = [parts.concat(), gradients.of(&w).cast().to_vec(), curvature.cast().to_vec()].concat();
    Tensor::from_vec(Rest::of(all.len()), all).unwrap()
}

#[test]
fn every_kind_of_derivative_agrees_with_the_cpu() {
    let (device, expected) = (device(), derivatives::<f64>(Device::cpu()));
    assert_close!(derivatives::<f32>(device), expected, rtol = 1e-3, atol = 1e-4);
    let mixed = panic_of(|| jacobian_each(|x| x.flip(T), &device.ones(T), T).to_vec());
    assert_names(&mixed, &["jacobian_each", "mixes the samples along `T`"]);
}

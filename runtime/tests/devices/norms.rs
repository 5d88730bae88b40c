//! The gradients of norms, which a GPU takes in one kernel, against those that the CPU composes in `f64`.

use shapewise::prelude::*;

use crate::gpu;

axes! { Outer, Along, Inner }

/// The gradients of the input, the gain and the bias, for layer norm, RMS norm and a norm with no weights.
fn gradients<E: Float>(device: Device, [outer, along, inner]: [usize; 3]) -> Vec<Vec<f64>> {
    let (shape, rng) = ((Outer::of(outer), Along::of(along), Inner::of(inner)), &mut seeded(1));
    // Every type holds these values exactly.
    let [x, upstream] = [(); 2].map(|()| (randn(shape, rng) + 1.0).cast::<bf16>().cast::<E>().to(&device));
    let [gain, bias] =
        [(); 2].map(|()| randn(shape.1, rng).cast::<bf16>().cast::<E>().to(&device).requires_grad());
    let x = x.requires_grad();
    let centred = tensor!((x.layer_norm(Along, gain, bias, 1e-3) * upstream).sum_all()).backward();
    let plain = tensor!((x.rms_norm(Along, gain, 1e-3) * upstream).sum_all()).backward();
    let bare = tensor!((x.standardize(Along, 1e-3) * upstream).sum_all()).backward();
    let of_x = [&centred, &plain, &bare].map(|grads| grads.of(&x).cast::<f64>().to_vec());
    let of_weights =
        [centred.of(&gain), centred.of(&bias), plain.of(&gain)].map(|grad| grad.cast::<f64>().to_vec());
    of_x.into_iter().chain(of_weights).collect()
}

#[gpu_test::test]
fn rows_of_any_length_along_any_axis() {
    let gpu = gpu(0);
    // The last rows are too long for registers.
    for sizes in [[70, 1, 1], [9, 5, 1], [5, 131, 1], [3, 768, 1], [2, 21, 35], [2, 4096, 1], [1, 16_390, 1]]
    {
        let expected = gradients::<f64>(Device::cpu(), sizes);
        let by_type = [
            (gradients::<f64>(gpu, sizes), 1e-12),
            (gradients::<f32>(gpu, sizes), 2e-5),
            (gradients::<f16>(gpu, sizes), 2e-3),
            (gradients::<bf16>(gpu, sizes), 1e-2),
        ];
        for (found, tolerance) in by_type {
            for (which, (found, expected)) in found.iter().zip(&expected).enumerate() {
                let allowed = tolerance * expected.iter().fold(1.0, |top, x| x.abs().max(top));
                let is_close = found.iter().zip(expected).all(|(x, y)| (x - y).abs() <= allowed);
                assert!(
                    is_close && found.len() == expected.len(),
                    "{sizes:?}: gradient {which} within {tolerance}"
                );
            }
        }
    }
}

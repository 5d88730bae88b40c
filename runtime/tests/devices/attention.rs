//! Attention at sizes that cuBLAS needs padded. The heads are too wide for any other path.

use shapewise::prelude::*;

use crate::gpu;

axes! { H = 2, T = 19, S = 21, Dk = 259, Dv = 5 }

/// The result and the three gradients, with no mask, a causal one, and one of each pair's own.
fn outcomes<E: Float>(device: Device) -> Vec<Vec<f64>> {
    let rng = &mut seeded(1);
    let q = randn((H, T, Dk), rng).cast::<E>().to(&device).requires_grad();
    let k = randn((H, S, Dk), rng).cast::<E>().to(&device).requires_grad();
    let v = randn((H, S, Dv), rng).cast::<E>().to(&device).requires_grad();
    let visible = rand((T, S), rng).gt(0.3).to(&device);
    let results: [Tensor![H, T, Dv; E]; 3] = [
        tensor!(q.attention(k, v, Dk, S)),
        tensor!(q.causal_attention(k, v, Dk, T, S)),
        tensor!(q.masked_attention(k, v, Dk, S, visible)),
    ];
    let with_gradients = |result: &Tensor![H, T, Dv; E]| {
        let grads = result.square().sum_all().backward();
        [
            result.cast::<f64>().to_vec(),
            grads.of(&q).cast::<f64>().to_vec(),
            grads.of(&k).cast::<f64>().to_vec(),
            grads.of(&v).cast::<f64>().to_vec(),
        ]
    };
    results.iter().flat_map(with_gradients).collect()
}

#[gpu_test::test]
fn padding_changes_no_result_and_no_gradient() {
    let gpu = gpu(0);
    let expected = outcomes::<f64>(Device::cpu()).concat();
    for (found, tolerance) in
        [(outcomes::<f64>(gpu), 1e-12), (outcomes::<f32>(gpu), 1e-4), (outcomes::<f16>(gpu), 2e-2)]
    {
        let found = found.concat();
        assert_eq!(found.len(), expected.len());
        assert!(found.iter().zip(&expected).all(|(x, y)| (x - y).abs() <= tolerance), "within {tolerance}");
    }
}

#[test]
#[ignore = "needs the emulator's log"]
fn cublas_gets_only_rows_that_start_on_16_bytes() {
    let gpu = gpu(0);
    let _ = (outcomes::<f64>(gpu), outcomes::<f32>(gpu), outcomes::<f16>(gpu));
    let log = std::fs::read_to_string(std::env::var("EMULATOR_LOG").unwrap()).unwrap();
    // In each type and with each mask, there are two products forward and five backward.
    let count = |event| log.lines().filter(|&line| line == event).count();
    assert_eq!(["product of aligned matrices", "product of unaligned matrices"].map(count), [3 * 3 * 7, 0]);
}

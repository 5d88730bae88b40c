//! Products and look-ups with packed weights, against those with the same values in `f64` on the CPU.

use super::device;
use crate::support::assert_panics;
use shapewise::DType;
use shapewise::prelude::*;
use std::sync::Arc;

axes! { B, T, In, Out, Rank = 2 }

/// Packed weights on the device, and their values.
fn weights(packing: Packing, rows: usize) -> (Packed<Out, In>, Tensor![Out, In; f64]) {
    let columns = if packing.is_quantized() { 256 } else { 45 };
    let packed = Packed::new(&randn((In::of(columns), Out::of(rows)), &mut seeded(1)), In, packing).unwrap();
    (packed.to(&device()), packed.unpack().cast())
}

/// Activations that no format rounds: whole numbers, of which each 32 along `In` include 127.
fn exact(batch: usize, columns: usize) -> Tensor![B, T, In] {
    let x = randint((B::of(batch), T::of(3), In::of(columns)), -127..128, &mut seeded(2));
    tensor!((x.index(In) % 32).eq(5).if_else(127, x).cast::<f32>() / 64.0)
}

#[test]
fn every_format_gives_the_product_and_the_gradient_of_its_values() {
    for &packing in Packing::ALL {
        for (batch, rows) in [(1, 35), (12, 17)] {
            let (packed, values) = weights(packing, rows);
            assert_eq!(packed.unpack().cast::<f64>().to_vec(), values.to_vec());
            let host = exact(batch, packed.len(In));
            let (x, wide) = (host.to(&device()).requires_grad(), host.cast::<f64>().requires_grad());
            let (y, expected): (Tensor![B, T, Out], _) =
                (tensor!(x.dot(packed, In)), tensor!(wide.dot(values, In)));
            assert_close!(y.to(&Device::cpu()), expected.cast(), atol = 1e-4);

            let upstream = randn((B::of(batch), T::of(3), Out::of(rows)), &mut seeded(3));
            let slope = tensor!((y * upstream.to(&device())).sum_all()).backward().of(&x);
            let expected = tensor!((expected * upstream.cast::<f64>()).sum_all()).backward().of(&wide);
            assert_close!(slope.to(&Device::cpu()), expected.cast(), atol = 1e-4);
        }
    }
}

#[test]
fn the_axes_may_lie_in_any_order_and_the_weights_behind_any_pointer() {
    let (packed, values) = weights(Packing::Q4_K, 5);
    let (x, values) = (exact(2, 256).to(&device()), values.cast::<f32>().to(&device()));
    let expected: Tensor![B, T, Out] = tensor!(x.dot(values, In));
    let (turned, shared) = (x.reorder((In, T, B)).contiguous(), Arc::new(packed.clone()));
    let annotated: Tensor![Out, B, T] = turned.dot(&shared, In);
    assert!(annotated.is_contiguous());
    assert_close!(annotated, expected, atol = 1e-4);
    assert_close!(tensor!((turned * 2.0).dot(shared, [In]) / 2.0), expected, atol = 1e-4);
    assert_close!(tensor!(x.dot(packed.clone(), In)), expected, atol = 1e-4);
    assert_close!(tensor!(packed.dot(x, In)), expected, atol = 1e-4);
    assert_close!(
        tensor!(x.select(B, 1).select(T, 2).dot(&packed, In)),
        expected.select(B, 1).select(T, 2),
        atol = 1e-4
    );
    assert_eq!(tensor!(x.slice(B, ..0).dot(packed, In)).sizes(), [0, 3, 5]);

    let layer = nn::Linear::from_packed(&packed, Some(&device().ones(Out::of(5))));
    let mapped: Tensor![Out, T, B] = layer.forward(&turned);
    assert!(mapped.is_contiguous());
    assert_close!(mapped, &expected + 1.0, atol = 1e-4);

    // The parameter is still a tensor, which is what makes these coerce and infer.
    let (boxed, pinned) = (Box::new(values.clone()), x.to(&Cpu));
    let either: Tensor![B, T, Out] = x.dot(if x.len(B) > 1 { &boxed } else { &values }, In);
    let borrowed: Tensor![B, T, Out] = x.dot(std::borrow::Borrow::borrow(&boxed), In);
    assert_close!(either, borrowed);
    let on_cpu: Tensor![B, T, Out; f32, Cpu] = tensor!(pinned.dot(packed.to(&Cpu), In));
    assert_close!(on_cpu, expected.to(&Cpu), atol = 1e-4);

    // An axis that both have is a batch axis, as between two tensors.
    let (packed, values) = weights(Packing::Q8_0, 40);
    let each = randn((T::of(2), In::of(256), Out::of(40)), &mut seeded(4));
    let expected = tensor!((each.cast::<f64>() * values).sum(In)).cast::<f32>();
    assert_close!(tensor!(each.to(&device()).dot(packed, In)).to(&Device::cpu()), expected, atol = 1e-4);
}

#[test]
fn derivatives_of_every_kind_pass_through() {
    let (packed, values) = weights(Packing::F16, 20);
    let (values, rng) = (values.cast::<f32>().to(&device()), &mut seeded(5));
    let [x, tangent] = [(); 2].map(|()| device().randn(In::of(45), rng) * 0.1);
    let ours = |x: &Tensor![In]| tensor!(x.dot(packed, In).tanh().sum(Out));
    let plain = |x: &Tensor![In]| tensor!(x.dot(values, In).tanh().sum(Out));
    assert_close!(jvp(ours, &x, &tangent).1, jvp(plain, &x, &tangent).1, atol = 1e-4);
    assert_close!(hessian(ours, &x), hessian(plain, &x), atol = 1e-4);
}

#[test]
fn only_bf16_weights_round_under_autocast() {
    let x = device().full((T::of(3), In::of(64)), 1.001);
    for (packing, rounded) in [(Packing::BF16, 64.0), (Packing::F16, 64.064), (Packing::F32, 64.064)] {
        let packed = Packed::new(&device().ones((Out::of(2), In::of(64))), In, packing).unwrap();
        assert_close!(tensor!(x.dot(packed, In)), device().full((T::of(3), Out::of(2)), 64.064));
        assert_close!(
            autocast(DType::BF16, || tensor!(x.dot(packed, In))),
            device().full((T::of(3), Out::of(2)), rounded)
        );
    }
}

#[test]
fn rows_are_looked_up_and_a_bad_index_is_refused() {
    for &packing in Packing::ALL {
        let (packed, values) = weights(packing, 21);
        let ids = tensor!([B, T; i32] = [[20, 0, 16], [3, 3, 15]]).reorder((T, B));
        let expected = tensor!(values.take(Out, ids)).cast::<f32>().to_vec();
        let found: Tensor![T, B, In] = tensor!(packed.take(Out, ids.to(&device())));
        assert_eq!(found.to_vec(), expected);
        assert_eq!(
            nn::Embedding::from_packed(&packed).forward(&ids.cast::<i64>().to(&device())).to_vec(),
            expected
        );
    }
    let (packed, ids) = (weights(Packing::Q4_0, 21).0, tensor!([T; i64] = [0, 21]).to(&device()));
    assert_panics(&["index 21", "`Out`", "[Out=21, In=256]"], || packed.take(Out, &ids).to_vec());
    assert_panics(&["`In` has size 32", "256"], || tensor!(device().ones(In::of(32)).dot(packed, In)));
}

#[test]
fn an_adapter_trains_through_a_quantised_base() {
    #[derive(Module)]
    struct Adapted {
        down: nn::Linear<In, Rank>,
        up: nn::Linear<Rank, In>,
        base: nn::Linear<In, Out>,
    }
    let rng = &mut seeded(6);
    let (wide, narrow) = (In::of(32), Out::of(4));
    let (down, up) = (nn::Linear::new(wide, Rank, rng), nn::Linear::new(Rank, wide, rng));
    let mut model = Adapted { down, up, base: nn::Linear::new(wide, narrow, rng).without_bias() };
    model.base.pack(Packing::Q4_0).unwrap();
    model.unfreeze();
    model.move_to(&device());
    let (before, x) = (model.base.weight().to_vec(), device().randn((B::of(8), wide), rng));
    let (wanted, mut optimizer) = (model.base.forward(&x) + 1.0, optim::Adam::new(0.03));
    let losses = Vec::from_iter((0..super::steps().min(30)).map(|_| {
        let loss = model.base.forward(&(&x + model.up.forward(&model.down.forward(&x)))).mse(&wanted);
        optimizer.step(&mut model, &loss.backward());
        loss.item()
    }));
    assert!(losses.last().unwrap() < &(losses[0] * 0.93f32.powi(losses.len() as i32 - 1)), "{losses:?}");
    assert_eq!((model.base.packing(), model.base.weight().to_vec()), (Some(Packing::Q4_0), before));
}

//! `copy_from` and `lerp_from`.

use super::device;
use crate::support::{assert_panics, snapshot};
use shapewise::prelude::*;
use std::collections::BTreeMap;

axes! { B = 4, In = 2, Out = 2, Wide }

type Net = nn::Sequential<(nn::Linear<In, Out>, nn::BatchNorm<Out>)>;

/// A net whose statistics have seen as many batches as its seed says.
fn net(seed: u64) -> Net {
    let rng = &mut seeded(seed);
    let net = nn::Sequential((nn::Linear::new(In, Out, rng), nn::BatchNorm::new(Out)));
    for _ in 0..seed {
        let _ = net.forward(&randn((B, In), rng), Mode::train(rng));
    }
    on_device(net)
}

fn on_device<M: Module>(mut module: M) -> M {
    module.move_to(&device());
    module
}

fn output(layer: &nn::Linear<In, Out>) -> Tensor![] {
    layer.forward(&device().ones(In)).sum(Out)
}

#[test]
fn buffers_follow_too_and_counts_are_copied() {
    let (mut target, online) = (net(1), net(3));
    let before = snapshot(&target);
    target.lerp_from(&online, 0.25);
    for (((name, found), (_, old)), (_, new)) in snapshot(&target).iter().zip(before).zip(snapshot(&online)) {
        let weight = if name.ends_with("num_batches_tracked") { 1.0 } else { 0.25 };
        let expected = old.iter().zip(new).map(|(old, new)| old + weight * (new - old));
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6),
            "{name}"
        );
    }
    assert_eq!(target.0.1.num_batches_tracked().item(), 3);
    target.copy_from(&online);
    assert_eq!(snapshot(&target), snapshot(&online));
    assert_eq!(snapshot(&online), snapshot(&net(3)));
}

#[test]
fn memory_is_written_in_place_unless_it_is_shared() {
    let (mut target, online) = (ones(In), arange(In));
    let address = |x: &Tensor![In]| x.as_slice().unwrap().as_ptr();
    let own = address(&target);
    target.lerp_from(&online, 0.5);
    target.copy_from(&online);
    assert_eq!(address(&target), own);

    let kept = target.clone();
    target.lerp_from(&full(In, 3.0), 0.5);
    assert_eq!((kept.to_vec(), target.to_vec()), (vec![0.0, 1.0], vec![1.5, 2.0]));
}

#[test]
fn the_target_keeps_its_parameters_with_their_frozen_state_and_history() {
    let (mut target, online) = (net(1).0.0, net(2).0.0);
    let mut optimizer = optim::Sgd::new(1.0).momentum(0.5);
    let grads = output(&target).backward();
    optimizer.step(&mut target, &grads);
    target.copy_from(&online);
    let grads = (output(&target) + output(&online) * 5.0).backward();
    assert_eq!(grads.of(&target.weight()).to_vec(), [1.0; 4]);
    optimizer.step(&mut target, &grads);
    assert_close!(target.weight(), online.weight() - 1.5);

    target.freeze();
    target.lerp_from(&online, 0.5);
    assert!(!output(&target).is_tracked());
    target.unfreeze();
    assert_eq!(output(&target).backward().of(&target.weight()).to_vec(), [1.0; 4]);
}

#[test]
fn a_tie_moves_once_and_stays_a_tie() {
    let tied = |value| on_device(vec![full(In, value).requires_grad(); 2]);
    let mut target = tied(0.0);
    target.lerp_from(&tied(8.0), 0.5);
    assert_eq!((target.parameter_count(), target[1].to_vec()), (2, vec![4.0; 2]));
    let apart = on_device(vec![ones(In), ones(In)]);
    assert_panics(&["`0` [In=2] and `1` [In=2] are tied in the target"], || target.copy_from(&apart));
}

#[test]
fn a_clone_follows_but_its_gradient_cannot_pass_for_the_sources() {
    let mut online = net(1).0.0;
    let mut target = online.clone();
    online.copy_from(&net(2).0.0);
    assert_eq!(snapshot(&target), snapshot(&net(1).0.0));
    target.copy_from(&online);
    assert_eq!(snapshot(&target), snapshot(&online));

    let (mut optimizer, grads) = (optim::Sgd::new(0.1), (output(&online) + output(&target)).backward());
    assert_panics(&["a clone of it", "`duplicate`"], || optimizer.step(&mut online, &grads));
    let grads = (output(&online) + no_grad(|| output(&target))).backward();
    optimizer.step(&mut online, &grads);
}

#[test]
fn a_wide_target_follows_half_precision_on_any_device_by_small_steps() {
    let (mut target, online) = (on_device(ones(In)), full(In, 1.25).cast::<bf16>());
    (0..20).for_each(|_| target.lerp_from(&online, 0.005));
    assert_close!(target, device().full(In, 1.25 - 0.25 * 0.995f32.powi(20)));
}

#[test]
fn statistics_in_half_precision_move_in_the_type_that_they_are_kept_in() {
    let (mut target, online) = (nn::BatchNorm::new(In).cast::<bf16>(), nn::BatchNorm::new(In).momentum(1.0));
    let _ = online.forward(
        &tensor!([B, In] = [[0.0, 0.0], [0.0, 0.0], [2.0, 2.0], [2.0, 2.0]]),
        Mode::train(&mut seeded(0)),
    );
    (0..200).for_each(|_| target.lerp_from(&online, 0.005));
    let expected = 4.0 / 3.0 - 0.995f32.powi(200) / 3.0;
    assert_close!(target.cast::<f32>().running_var(), full(In, expected), rtol = 1e-4, atol = 0.0);
}

#[test]
fn infinities_that_agree_stay_and_the_ends_are_exact() {
    let mut target = on_device(tensor!([In] = [{ f32::NEG_INFINITY }, 1e30]));
    let online = on_device(tensor!([In] = [{ f32::NEG_INFINITY }, 1.0]));
    target.lerp_from(&device().full(In, f32::NAN), 0.0);
    target.lerp_from(&online, 0.5);
    assert_eq!(target.to_vec(), [f32::NEG_INFINITY, 5e29]);
    target.lerp_from(&online, 1.0);
    assert_eq!(target.to_vec(), online.to_vec());
}

#[test]
fn ends_whose_gap_is_not_finite_are_weighted_one_by_one() {
    let mut target = on_device(tensor!([In] = [{ f32::INFINITY }, 3e38]));
    target.lerp_from(&on_device(tensor!([In] = [1.0, -3e38])), 0.5);
    assert_eq!(target.to_vec(), [f32::INFINITY, 0.0]);
}

#[test]
fn nothing_is_recorded_and_tensors_meet_by_name() {
    #[derive(Module)]
    struct Swapped {
        b: Tensor![In],
        a: Tensor![In],
    }
    let w = ones(In).requires_grad();
    let mut target = Swapped { b: &w * 2.0, a: zeros(In) };
    target.copy_from(&BTreeMap::from([("a", w.clone()), ("b", &w * 3.0)]));
    assert_eq!((target.a.to_vec(), target.b.to_vec()), (vec![1.0; 2], vec![3.0; 2]));
    assert!(!target.a.is_tracked() && !target.b.is_tracked());
}

#[test]
fn a_mismatch_is_refused_by_name_and_changes_nothing() {
    let list = |sizes: &[usize]| Vec::from_iter(sizes.iter().map(|&len| ones(Wide::of(len))));
    let mut target = vec![zeros(Wide::of(2)), zeros(Wide::of(3))];
    assert_panics(&["`copy_from`", "the target has `1` [Wide=3], but"], || target.copy_from(&list(&[2])));
    assert_panics(&["`lerp_from`", "the source has `2` [Wide=4], but"], || {
        target.lerp_from(&list(&[2, 3, 4]), 0.5)
    });
    assert_panics(&["`1` [Wide=3]", "[Wide=5]"], || target.copy_from(&list(&[2, 5])));
    assert_panics(&["`0` [Wide=2]", "[In=2]"], || target.copy_from(&(ones(In), ones(Wide::of(3)))));
    let counts = (ones(Wide::of(2)), ones(Wide::of(3)).cast::<i64>());
    assert_panics(&["`1` [Wide=3] holds f32 in the target, but i64"], || target.copy_from(&counts));
    for weight in [-0.1, 1.5, f64::NAN] {
        assert_panics(&["`lerp_from`", "weight", &weight.to_string()], || {
            target.lerp_from(&list(&[2, 3]), weight)
        });
    }
    assert_eq!(target[0].to_vec(), [0.0; 2]);
}

#[test]
fn a_models_own_method_of_that_name_comes_first() {
    #[derive(Module)]
    struct Own(usize);
    impl Own {
        fn copy_from(&mut self, other: &Self) {
            self.0 = other.0;
        }
    }
    let mut own = Own(0);
    own.copy_from(&Own(7));
    assert_eq!(own.0, 7);
}

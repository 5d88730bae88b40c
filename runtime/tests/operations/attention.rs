//! What the table cannot show of attention's settings and of rotary positions.

use crate::{DEVICE, assert_panics};
use shapewise::prelude::*;

axes! { B, H, T, S, D }

#[test]
fn bad_settings_of_attention_are_refused_by_name() {
    let plain = Attend::new();
    assert_panics("the `window` must be at least 1, not 0", || plain.window(0));
    assert_panics("the `scale` must lie between -1e30 and 1e30, not at NaN", || plain.scale(f64::NAN));
    assert_panics("the `scale` must lie between -1e30 and 1e30, not at 3e38", || plain.scale(3e38));
    assert_panics("the `soft_cap` must lie between 1e-30 and 1e30, not at 0.0", || plain.soft_cap(0.0));
    assert_panics("the `soft_cap` must lie between 1e-30 and 1e30, not at inf", || {
        plain.soft_cap(f64::INFINITY)
    });
    assert_panics("`dropout` probability must lie between 0 and 1, not at 1.5", || {
        plain.dropout(1.5, Mode::eval())
    });

    let (q, k) = (DEVICE.ones((B::of(2), T::of(3), D::of(4))), DEVICE.ones((B::of(2), S::of(5), D::of(4))));
    let bias = |t, s| DEVICE.ones((T::of(t), S::of(s)));
    assert_panics("`attention_with`: axis `S` has size 5 in [B=2, S=5, D=4], but 4 in [T=3, S=4]", || {
        q.attention_with(&k, &k, D, T, S, plain.bias(&bias(3, 4)))
    });
    assert_panics("`attention_with`: axis `T` has size 3 in [B=2, T=3, D=4], but 1 in [T=1, S=5]", || {
        q.attention_with(&k, &k, D, T, S, plain.visible(&bias(1, 5).gt(0.0)))
    });
}

#[test]
fn where_time_has_one_name_a_mask_picks_keys() {
    fn padded<N: Axis, Time: Axis>(
        q: &Tensor![N, Time, D],
        x: &Tensor![N, Time, D],
        real: &Tensor![Time, N; bool],
    ) -> Tensor![N, Time, D] {
        tensor!(q.attention_with(x, x, D, Time, Time, Attend::new().causal().visible(real)))
    }
    let x = DEVICE.randn((B::of(3), T::of(3), D::of(3)), &mut seeded(0));
    let real =
        tensor!([T, B; bool] = [[false, true, true], [true, false, true], [true, true, false]]).to(&*DEVICE);
    let (q, keys) = (x.slice(T, 1..), x.rename(T, S));
    let visible = tensor!(real.rename(T, S).expand(q.axis(T)) & DEVICE.causal_mask((q.axis(T), S::of(3))));
    assert_close!(padded(&q, &x, &real), q.masked_attention(&keys, &keys, D, S, &visible));
}

#[test]
fn the_widest_window_and_empty_keys_are_no_special_cases() {
    let x = DEVICE.randn((T::of(3), D::of(2)), &mut seeded(0)).cast::<f64>();
    assert_close!(
        x.attention_with(&x, &x, D, T, T, Attend::new().window(usize::MAX)),
        x.attention(&x, &x, D, T)
    );
    assert_close!(x.attention_with(&x, &x, D, T, T, Attend::new().window(1)), x);
    let (none, bias) = (x.slice(T, ..0).rename(T, S), x.new_ones((T::of(3), S::of(0))).requires_grad());
    let y = x.attention_with(&none, &none, D, T, S, Attend::new().window(2).bias(&bias));
    assert_eq!(y.to_vec(), [0.0; 6]);
    assert_eq!(y.sum_all().backward().of(&bias).sizes(), [3, 0]);
}

#[test]
fn dropout_draws_once_for_each_call_in_training() {
    let x = DEVICE.randn((H::of(2), T::of(9), D::of(3)), &mut seeded(0)).cast::<f64>().requires_grad();
    let attend = |x: &Tensor![H, T, D; f64], settings: Attend| x.attention_with(x, x, D, T, T, settings);
    let (mut rng, mut again) = (seeded(1), seeded(1));
    let settings = Attend::new().dropout(0.5, Mode::train(&mut rng));
    let (first, second) = (attend(&x, settings), attend(&x, settings));
    assert_ne!(first.to_vec(), second.to_vec());
    assert_eq!(rng.state(), [1, 2]);
    assert_eq!(attend(&x, Attend::new().dropout(0.5, Mode::train(&mut again))).to_vec(), first.to_vec());
    assert_eq!(
        attend(&x, Attend::new().dropout(0.5, Mode::eval())).to_vec(),
        attend(&x, Attend::new()).to_vec()
    );
    assert!(attend(&x, Attend::new().dropout(1.0, Mode::train(&mut rng))).iter().all(|y| y == 0.0));

    // A gradient that stays in the graph comes from the composition, which must drop what the kernel did.
    let loss = first.square().sum_all();
    assert_close!(loss.grad(&x), loss.backward().of(&x));
}

#[test]
fn rotary_angles_are_precise_at_large_positions() {
    fn test<E: Float>(tolerance: f64) {
        let positions = [0, 1, -7, 131_071, 987_654, 16_777_217];
        let ids = Tensor::from_vec(T::of(6), positions.to_vec()).unwrap().to(&*DEVICE);
        let x = DEVICE.index(D::of(16)).lt(8).cast::<E>().expand(T::of(6));
        let turned = x.rotary(D, &ids, RotarySettings::new().base(500_000.0)).cast::<f64>().to_vec();
        for (at, found) in turned.into_iter().enumerate() {
            let angle = f64::from(positions[at / 16]) * 500_000f64.powf(-((at % 8) as f64) / 8.0);
            let expected = if at % 16 < 8 { angle.cos() } else { angle.sin() };
            assert!((found - expected).abs() <= tolerance, "{found} at {at} is not {expected}");
        }
    }
    test::<f64>(1e-8);
    test::<f32>(3e-7);
    test::<f16>(3e-4);
    test::<bf16>(2e-3);
}

#[test]
fn rotary_takes_frequencies_and_one_position_for_all() {
    let x = tensor!([D] = [1.0, 0.0, 0.0, 2.0, 5.0]).to(&*DEVICE);
    let frequencies = [std::f64::consts::FRAC_PI_4, std::f64::consts::FRAC_PI_2];
    let settings = RotarySettings::new().interleaved().features(4).frequencies(&frequencies);
    let at = |position: i64| x.rotary(D, &Tensor::full((), position).to(&*DEVICE), settings);
    assert_close!(at(2), tensor!([D] = [0.0, 1.0, 0.0, -2.0, 5.0]).to(&*DEVICE));
    assert_eq!(at(0).to_vec(), x.to_vec());
}

#[test]
fn bad_settings_of_rotary_are_refused_by_name() {
    let (x, plain) = (DEVICE.ones((T::of(3), D::of(5))), RotarySettings::new());
    let turn = |settings| x.rotary(D, &x.index(T), settings);
    assert_panics("`rotary`: features turn in pairs, but axis `D` has an odd size in [T=3, D=5]", || {
        turn(plain)
    });
    assert_panics("`rotary`: cannot turn 6 features of axis `D`", || turn(plain.features(6)));
    assert_panics("there are 1 `frequencies` for the 2 pairs that turn on axis `D`", || {
        turn(plain.features(4).frequencies(&[1.0]))
    });
    assert_panics("the `base` must be a positive number, not 0", || plain.base(0.0));
    assert_panics("the `frequencies` must be finite, but one is NaN", || plain.frequencies(&[1.0, f64::NAN]));
    assert_panics("axis `T` has size 3", || x.rotary(D, &DEVICE.index(T::of(2)), plain.features(2)));
}

//! Attention with all its settings at once, at sizes that cross its tiles. `SHAPEWISE_TEST_DEVICE` names the device.
//!
//! The reference is the formula in plain operations, in `f64` on the CPU. One set of settings is one set of kernels
//! for a GPU, so the cases differ in their sizes and operands.

use shapewise::prelude::*;

axes! { B, H, T, S, Dk, Dv }

const NAMES: [&str; 5] = ["the result", "the queries' gradient", "the keys'", "the values'", "the bias's"];
const CAP: f64 = 3.0;
const SCALE: f64 = 0.4;

fn device() -> Device {
    std::env::var("SHAPEWISE_TEST_DEVICE").map_or(Device::cpu(), |name| name.parse().unwrap())
}

#[derive(Clone, Copy, Debug)]
struct Case {
    /// Along `B`, `H`, `T`, `S` and `Dk`.
    sizes: [usize; 5],
    causal: bool,
    window: usize,
    /// Whether the bias has `T`.
    has_rows: bool,
    /// Whether the keys and the values that no query sees hold NaN.
    is_spoilt: bool,
}

struct Operands {
    q: Tensor![B, H, T, Dk; f64],
    k: Tensor![B, H, S, Dk; f64],
    v: Tensor![B, H, S, Dv; f64],
    bias: Tensor![S, T, H; f64],
    real: Tensor![B, S; bool],
    upstream: Tensor![B, H, T, Dv; f64],
}

impl Case {
    fn new(sizes: [usize; 5], causal: bool, window: usize) -> Self {
        Self { sizes, causal, window, has_rows: true, is_spoilt: false }
    }

    /// With numbers that every type holds exactly.
    fn operands(&self) -> Operands {
        let ([b, h, t, s, d], rng) = (self.sizes, &mut seeded(4));
        let (b, h, t, s, dk, dv) = (B::of(b), H::of(h), T::of(t), S::of(s), Dk::of(d), Dv::of(5));
        fn exact<X: Shape>(x: Tensor<X>) -> Tensor<X, f64> {
            x.cast::<bf16>().cast()
        }
        let bias = exact(randn((s, t, h), rng));
        let bias = if self.has_rows { bias } else { bias.select(T, 0).expand(t).reorder((S, T, H)) };
        Operands {
            q: exact(randn((b, h, t, dk), rng)),
            k: exact(randn((b, h, s, dk), rng)),
            v: exact(randn((b, h, s, dv), rng)),
            bias: tensor!((bias.index(S) % 7 == 2).if_else(f64::NEG_INFINITY, bias)),
            real: rand((b, s), rng).gt(0.2),
            upstream: exact(randn((b, h, t, dv), rng)),
        }
    }

    fn expected(&self) -> [Vec<f64>; 5] {
        let Operands { q, k, v, bias, real, upstream } = self.operands();
        let (q, k, v, bias) = (q.requires_grad(), k.requires_grad(), v.requires_grad(), bias.requires_grad());
        let [_, _, t, s, _] = self.sizes;
        // With equal scores, and a value of its own for each key, attention shows what dropout does to each weight.
        let own = eye((S::of(s), Dv::of(s))).cast::<f64>().expand((k.axis(B), k.axis(H)));
        let shown = q.zeros_like().attention_with(
            &k.detach(),
            &own,
            Dk,
            T,
            S,
            Attend::new().dropout(0.25, Mode::train(&mut seeded(8))),
        );
        let (gains, is_causal, window) = (shown.rename(Dv, S) * s as f64, self.causal, self.window as i64);
        assert!(gains.iter().all(|gain| gain == 0.0 || (gain - 4.0 / 3.0).abs() < 1e-12));
        let y: Tensor![B, H, T, Dv; f64] = tensor! {
            let scores = (q.dot(k, Dk) * (SCALE / CAP)).tanh() * CAP + bias;
            let ahead = bias.index(S).expand(T::of(t)) - bias.index(T) - (s as i64 - t as i64);
            let near = (ahead > -window) & (ahead < if is_causal { 1 } else { window });
            let scores = real.if_else(near.if_else(scores, f64::NEG_INFINITY), f64::NEG_INFINITY);
            (scores.softmax(S) * gains).dot(v, S)
        };
        let grads = (&y * upstream).sum_all().backward();
        let by_bias = if self.has_rows { grads.of(&bias).to_vec() } else { grads.of(&bias).sum(T).to_vec() };
        [y.to_vec(), grads.of(&q).to_vec(), grads.of(&k).to_vec(), grads.of(&v).to_vec(), by_bias]
    }

    fn found<E: Float>(&self) -> [Vec<f64>; 5] {
        let Operands { q, mut k, mut v, bias, real, upstream } = self.operands();
        if self.is_spoilt {
            let first = (self.sizes[3] + 1).saturating_sub(self.sizes[2] + self.window) as i64;
            let is_seen = tensor!(real & (k.index(S) % 7 != 2) & (k.index(S) >= first));
            (k, v) = (tensor!(is_seen.if_else(k, f64::NAN)), tensor!(is_seen.if_else(v, f64::NAN)));
        }
        fn marked<X: Shape, E: Float>(x: &Tensor<X, f64>) -> Tensor<X, E> {
            x.cast::<E>().to(&device()).requires_grad()
        }
        fn read<X: Shape, E: Float>(x: Tensor<X, E>) -> Vec<f64> {
            x.cast::<f64>().to_vec()
        }
        let (q, k, v, real) =
            (marked::<_, E>(&q), marked::<_, E>(&k), marked::<_, E>(&v), real.to(&device()));
        let (bias, by_key) = (marked::<_, E>(&bias), marked::<_, E>(&bias.select(T, 0)));
        let rng = &mut seeded(8);
        let settings = Attend::new().visible(&real).window(self.window).scale(SCALE).soft_cap(CAP);
        let settings = if self.causal { settings.causal() } else { settings }.dropout(0.25, Mode::train(rng));
        let y: Tensor![B, H, T, Dv; E] = match self.has_rows {
            true => q.attention_with(&k, &v, Dk, T, S, settings.bias(&bias)),
            false => q.attention_with(&k, &v, Dk, T, S, settings.bias(&by_key)),
        };
        let grads = (&y * upstream.cast::<E>().to(&device())).sum_all().backward();
        let by_bias = if self.has_rows { read(grads.of(&bias)) } else { read(grads.of(&by_key)) };
        [read(y), read(grads.of(&q)), read(grads.of(&k)), read(grads.of(&v)), by_bias]
    }

    fn check(&self) {
        let expected = self.expected();
        for (found, tolerance) in
            [(self.found::<f64>(), 1e-12), (self.found::<f32>(), 1e-5), (self.found::<bf16>(), 2e-2)]
        {
            for ((found, expected), name) in found.iter().zip(&expected).zip(NAMES) {
                let allowed = tolerance * expected.iter().fold(1.0, |top, x| x.abs().max(top));
                assert_eq!(found.len(), expected.len(), "{name} for {self:?}");
                for (at, (x, y)) in found.iter().zip(expected).enumerate() {
                    assert!(
                        (x - y).abs() <= allowed,
                        "{name} is {x} at {at}, not {y} within {tolerance}, for {self:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn every_setting_at_once_matches_the_formula() {
    for case in [
        Case::new([2, 1, 140, 200, 4], true, 40),
        Case::new([1, 2, 70, 50, 4], false, 9),
        Case::new([2, 2, 4, 4, 4], false, 3),
        Case::new([1, 2, 2, 330, 4], true, 150),
        Case { has_rows: false, ..Case::new([2, 2, 20, 37, 4], false, 6) },
        // Too wide for a GPU's fused kernels.
        Case::new([2, 1, 17, 40, 259], true, 5),
    ] {
        case.check();
    }
}

#[test]
fn what_a_window_a_mask_or_a_bias_hides_may_hold_anything() {
    for case in [
        Case::new([2, 1, 70, 140, 4], true, 30),
        Case::new([2, 1, 3, 20, 4], false, 8),
        Case { has_rows: false, ..Case::new([2, 1, 17, 40, 259], false, 5) },
    ] {
        Case { is_spoilt: true, ..case }.check();
    }
}

/// So many samples share the bias that a GPU's blocks take them in turn.
#[test]
fn a_bias_gets_the_gradient_of_all_that_share_it() {
    Case { is_spoilt: true, ..Case::new([3, 256, 2, 3, 2], true, 2) }.check();
}

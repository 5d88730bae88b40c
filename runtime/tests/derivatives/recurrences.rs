//! Loops that write each step into a buffer and read earlier ones. What they cost is in `memory.rs`.

use crate::support::*;
use shapewise::prelude::*;

axes! { T, Copies = 256 }

pub type Recurrence = fn(&Vector, usize) -> Vector;

/// The mean of all states of `h[t] = sin(w h[t - 1] + h[t - 2] / 4)`, which starts with two halves, in one unit.
pub fn by_hand(w: f64, steps: usize) -> f64 {
    let mut h = vec![0.5; steps];
    for t in 2..steps {
        h[t] = (w * h[t - 1] + h[t - 2] / 4.0).sin();
    }
    h.iter().sum::<f64>() / steps as f64
}

fn next(w: &Vector, last: &Vector, before: &Vector) -> Vector {
    tensor!((w * last + before / 4.0).sin())
}

fn halves(w: &Vector, steps: usize) -> Tensor![T, N; f64] {
    w.new_full((T::of(steps), w.axis(N)), 0.5)
}

pub fn stacked(w: &Vector, steps: usize) -> Vector {
    let mut h = vec![w.full_like(0.5); 2];
    for t in 2..steps {
        h.push(next(w, &h[t - 1], &h[t - 2]));
    }
    stack(h, T).mean(T)
}

pub const WRITTEN: [(&str, Recurrence); 10] = [
    ("assign", |w, steps| {
        let mut h = halves(w, steps);
        for t in 2..steps {
            let new = next(w, &h.select(T, t - 1), &h.select(T, t - 2));
            h.view_mut().select(T, t).assign(&new);
        }
        h.mean(T)
    }),
    ("along the last axis", |w, steps| {
        let mut h = w.new_full((w.axis(N), T::of(steps)), 0.5);
        for t in 2..steps {
            let new = next(w, &h.select(T, t - 1), &h.select(T, t - 2));
            h.view_mut().select(T, t).assign(&new);
        }
        h.mean(T)
    }),
    ("into a reordered part of a buffer, backwards", |w, steps| {
        let mut h = halves(w, steps + 3).slice(T, 3..).reorder((N, T));
        for t in (0..steps - 2).rev() {
            let new = next(w, &h.select(T, t + 1), &h.select(T, t + 2));
            h.view_mut().select(T, t).assign(&new);
        }
        h.mean(T)
    }),
    ("slices of an expanded start", |w, steps| {
        let mut h: Tensor![T, N; f64] = w.full_like(0.5).expand(T::of(steps));
        for t in 2..steps {
            let new = tensor!((h.slice(T, t - 1..t) * w + h.slice(T, t - 2..t - 1) / 4.0).sin());
            h.view_mut().slice(T, t..=t).assign(&new);
        }
        h.mean(T)
    }),
    ("operators", |w, steps| {
        let mut h = halves(w, steps);
        for t in 2..steps {
            let new = next(w, &h.select(T, t - 1), &h.select(T, t - 2));
            tensor! {
                h.view_mut().select(T, t) += new - 0.5;
                h.view_mut().select(T, t) *= w;
                h.view_mut().select(T, t) /= w;
            }
        }
        h.mean(T)
    }),
    ("views that outlive the write", |w, steps| {
        let mut h = halves(w, steps);
        for t in 2..steps {
            let (last, before) = (h.select(T, t - 1), h.select(T, t - 2));
            h.view_mut().select(T, t).assign(&next(w, &last, &before));
        }
        h.mean(T)
    }),
    ("a product with a window", |w, steps| {
        let (mut h, weights) = (halves(w, steps), stack([w.full_like(0.25), w.clone()], T));
        for t in 2..steps {
            let new = tensor!((h.slice(T, t - 2..t) * weights).sum(T).sin());
            h.view_mut().select(T, t).assign(&new);
        }
        h.mean(T)
    }),
    ("an expanded step", |w, steps| {
        let mut h = halves(w, steps);
        for t in 2..steps {
            let new = tensor!(
                ((h.select(T, t - 1).expand(Copies) * w).mean(Copies) + h.select(T, t - 2) / 4.0).sin()
            );
            h.view_mut().select(T, t).assign(&new);
        }
        h.mean(T)
    }),
    ("gathered steps", |w, steps| {
        let mut h = halves(w, steps);
        for t in 2..steps {
            let [last, before] = [t - 1, t - 2].map(|at| h.take(T, &tensor!([; i64] = at as i64)));
            h.view_mut().select(T, t).assign(&next(w, &last, &before));
        }
        h.mean(T)
    }),
    ("recomputed steps", |w, steps| {
        let mut h = halves(w, steps);
        for t in 2..steps {
            let new = recompute((w, &h.select(T, t - 1), &h.select(T, t - 2)), |(w, a, b)| next(w, a, b));
            h.view_mut().select(T, t).assign(&new);
        }
        h.mean(T)
    }),
];

#[test]
fn every_way_to_write_has_the_derivatives_of_a_plain_loop() {
    let at = [0.9, -0.4, 0.3, 1.2];
    for ((name, run), steps) in WRITTEN.into_iter().flat_map(|way| [4, 9].map(|steps| (way, steps))) {
        println!("{name}, {steps} steps");
        let (w, ones) = (vector(&at).requires_grad(), vector(&[1.0; 4]));
        let slopes = at.map(|w| difference(|step| by_hand(w + step, steps)));
        let bend =
            |w: f64| (by_hand(w + 1e-4, steps) - 2.0 * by_hand(w, steps) + by_hand(w - 1e-4, steps)) / 1e-8;
        let (grad, forward) =
            (|w: &Vector| run(w, steps).sum(N).grad(w), |w: &Vector| jvp(|w| run(w, steps), w, &ones).1);
        assert_near(&run(&w, steps), at.map(|w| by_hand(w, steps)), EXACT);
        for found in [run(&w, steps).sum(N).backward().of(&w), grad(&w), forward(&w), forward(&w.detach())] {
            assert_near(&found, slopes, ROUGH);
        }
        for first in [&grad as &dyn Fn(&Vector) -> Vector, &forward] {
            assert_near(&first(&w).sum(N).backward().of(&w), at.map(bend), 1e-6);
            assert_near(&jvp(first, &w, &ones).1, at.map(bend), 1e-6);
        }
    }
}

#[test]
fn a_step_may_read_all_earlier_ones_and_overwrite_one() {
    let by_hand = |w: f64| {
        let mut h = [0.5; 8];
        for t in 1..8 {
            h[t] = (h[..t].iter().map(|h| h * h).sum::<f64>() * w).cos();
            h[t / 2] *= h[t];
        }
        h.iter().sum::<f64>()
    };
    let w = scalar(0.7).requires_grad();
    let mut h = w.new_full(T::of(8), 0.5);
    for t in 1..8 {
        let new = (h.slice(T, ..t).square().sum(T) * &w).cos();
        h.view_mut().select(T, t).assign(&new);
        tensor! { h.view_mut().select(T, t / 2) *= new; }
    }
    for slope in [h.sum(T).grad(&w), h.sum(T).backward().of(&w)] {
        assert_near(&slope, [difference(|step| by_hand(0.7 + step))], ROUGH);
    }
}

#[test]
fn a_buffer_of_half_precision_has_its_gradients() {
    let w = scalar(0.5).cast::<bf16>().requires_grad();
    let mut powers = w.new_ones(T::of(5));
    for t in 1..5 {
        let new = powers.select(T, t - 1) * &w;
        powers.view_mut().select(T, t).assign(&new);
    }
    let slope = powers.sum(T).grad(&w);
    assert_near(&slope, [3.25], 0.0);
    assert_near(&slope.backward().of(&w), [8.0], 0.0);
}

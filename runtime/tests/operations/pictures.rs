//! Resizing, grid sampling and group norm: every setting against PyTorch, other orders of axes, and refusals.

use crate::{DEVICE, assert_panics};
use shapewise::Border;
use shapewise::prelude::*;

axes! { B, C, H, W, N, P, Q, Xy = 2, Xyz = 3, Three = 3 }

/// What `make_pictures.py` wrote.
fn stored<S: Shape, E: Element>(name: &str) -> Tensor<S, E> {
    let file = Archive::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/operations/pictures.safetensors"));
    file.unwrap().get::<S, E>(name).unwrap().to(&*DEVICE)
}

fn sizes(longest: usize) -> impl Iterator<Item = (usize, usize)> {
    (1..=longest).flat_map(move |old| (1..=longest).map(move |new| (old, new)))
}

#[track_caller]
fn assert_same(name: &str, got: &[f64]) {
    let want = stored::<(N,), f64>(name).to_vec();
    assert_eq!(got.len(), want.len());
    let wrong = got.iter().zip(&want).position(|(got, want)| got.is_nan() || (got - want).abs() > 1e-12);
    assert_eq!(wrong.map(|at| (at, got[at], want[at])), None, "{name}");
}

#[test]
fn nearest_picks_what_pytorch_picks() {
    for (name, by) in [("nearest", ResizeBy::nearest()), ("nearest-exact", ResizeBy::nearest_exact())] {
        // The positions do not depend on the device, and a GPU would be waited for thousands of times.
        for ((old, new), want) in sizes(48).zip(stored::<(N,), i32>(name).to_vec()) {
            let picked = index(W::of(old)).resize(W, W::of(new), by).to_vec();
            let checksum: i64 = picked.iter().zip(1..).map(|(position, weight)| position * weight).sum();
            assert_eq!(checksum, i64::from(want), "{name} from {old} to {new}");
        }
    }
}

#[test]
fn every_blend_matches_pytorch() {
    let signal: Tensor![W; f64] = stored("signal");
    for (mode, by) in [("bilinear", ResizeBy::linear()), ("bicubic", ResizeBy::cubic())] {
        for (corners, by) in [(false, by), (true, by.align_corners())] {
            for (antialias, by) in [(false, by), (true, by.antialias())] {
                let rows =
                    sizes(9).flat_map(|(old, new)| signal.slice(W, ..old).resize(W, W::of(new), by).to_vec());
                assert_same(&format!("{mode} {corners} {antialias}"), &Vec::from_iter(rows));
            }
        }
    }
}

#[test]
fn every_way_of_sampling_matches_pytorch() {
    let picture = stored::<(C, H, W), f64>("picture").requires_grad();
    let (grid, upstream) =
        (stored::<(P, Xy), f64>("grid").requires_grad(), stored::<(C, P), f64>("upstream"));
    for (mode, by) in
        [("nearest", SampleBy::nearest()), ("bilinear", SampleBy::linear()), ("bicubic", SampleBy::cubic())]
    {
        for (outside, by) in
            [("zeros", by), ("border", by.border(Border::Repeat)), ("reflection", by.border(Border::Reflect))]
        {
            for (corners, by) in [(false, by), (true, by.align_corners())] {
                let samples = picture.grid_sample(&grid, Xy, (W, H), P, by);
                let (name, loss) = (format!("{mode} {outside} {corners}"), (&samples * &upstream).sum_all());
                // The first two are recorded, and so are composed on any device.
                let recorded = [loss.grad(&picture).to_vec(), loss.grad(&grid).to_vec()];
                let gradients = loss.backward();
                for [first, second] in
                    [recorded, [gradients.of(&picture).to_vec(), gradients.of(&grid).to_vec()]]
                {
                    assert_same(&name, &[samples.to_vec(), first, second].concat());
                }
            }
        }
    }
}

#[test]
fn bytes_are_rounded_once_and_saturate() {
    let x = tensor!([H, W; u8] = [[0, 0, 255, 255, 3], [255, 0, 90, 255, 254]]).to(&*DEVICE);
    for by in [ResizeBy::linear(), ResizeBy::cubic(), ResizeBy::cubic().antialias()] {
        let new = (H::of(3), W::of(7));
        let exact = x.cast::<f64>().resize((H, W), new, by).clamp(0.0, 255.0);
        assert!(
            (x.resize((H, W), new, by).cast::<f64>() - exact).abs().max((H, W)).item() <= 0.5001,
            "{by:?}"
        );
    }
}

#[test]
fn a_nan_reaches_only_what_depends_on_it() {
    let x = tensor!([W] = [1.0, f32::NAN, 3.0, 4.0]).to(&*DEVICE).requires_grad();
    let spoilt = |y: Tensor![W]| y.is_nan().cast::<u8>().to_vec();
    assert_eq!(spoilt(x.resize(W, W::of(7), ResizeBy::linear().align_corners())), [0, 1, 1, 1, 0, 0, 0]);
    assert_eq!(spoilt(x.resize(W, W::of(7), ResizeBy::cubic().align_corners())), [0, 1, 1, 1, 0, 1, 0]);

    let grid =
        tensor!([W, 1] = [[-1.0], [-0.5], [f32::NAN], [f32::INFINITY], [-1e30]]).to(&*DEVICE).requires_grad();
    let by = SampleBy::linear().align_corners();
    let sampled = |by| x.grid_sample(&grid, One, W, W, by);
    assert_eq!(spoilt(sampled(by)), [0, 1, 1, 0, 0]);
    assert_eq!(sampled(by).slice(W, 3..).to_vec(), [0.0, 0.0]);
    assert_eq!(sampled(by.border(Border::Repeat)).slice(W, 3..).to_vec(), [4.0, 1.0]);
    assert_eq!(spoilt(sampled(by.border(Border::Reflect)))[2..4], [1, 1]);
    assert_panics("`grid_sample` has no `Border::Circular`", || by.border(Border::Circular));
    let gradients = sampled(by.border(Border::Repeat)).slice(W, 2..).sum(W).backward();
    assert_eq!(gradients.of(&x).to_vec(), [1.0, 0.0, 0.0, 1.0]);
    assert_eq!(spoilt(gradients.of(&grid).squeeze(One)), [0, 0, 1, 0, 0]);
}

/// It needs no bound on any axis.
fn warp<A: Axis, Ch: Axis, Row: Axis, Col: Axis, Pair: Axis>(
    x: &Tensor![Row, Ch, Col, A],
    grid: &Tensor![Pair, Col, A, Row],
) -> Tensor![Row, Col, Ch, A] {
    tensor! {
        let large = x.resize([Col, Row], [Col::of(7), Row::of(6)], ResizeBy::cubic());
        let unit = large.group_norm([Ch, Row, Col], 2, x.new_ones(x.axis(Ch)), x.new_zeros(x.axis(Ch)), 1e-5);
        unit.grid_sample(grid, Pair, [Row, Col], [Row, Col], SampleBy::linear())
    }
}

#[test]
fn axes_may_stand_anywhere() {
    for [b, c, h, w] in [[2, 4, 3, 5], [4; 4]] {
        let rng = &mut seeded(0);
        let x = DEVICE.randn((B::of(b), C::of(c), H::of(h), W::of(w)), rng);
        let grid = DEVICE.rand((B::of(b), H::of(h), W::of(w), Xy), rng) * 2.0 - 1.0;
        let found = warp(&x.reorder((H, C, W, B)).contiguous(), &grid.reorder((Xy, W, B, H)));
        assert!(found.is_contiguous());
        for sample in 0..b {
            let large = x.select(B, sample).resize((H, W), (H::of(6), W::of(7)), ResizeBy::cubic());
            let halves = [0..c / 2, c / 2..c].map(|half| large.slice(C, half).standardize((C, H, W), 1e-5));
            let pairs = grid.select(B, sample).flip(Xy).rename(H, P).rename(W, Q);
            let expected = concat(&halves, C).grid_sample(&pairs, Xy, (W, H), (P, Q), SampleBy::linear());
            assert_close!(found.select(B, sample), expected.rename(P, H).rename(Q, W));
        }
    }
}

#[test]
fn empty_axes_give_empty_results_and_no_gradient() {
    let x = DEVICE.ones((C::of(2), W::of(3))).requires_grad();
    let none = x.resize(W, W::of(0), ResizeBy::cubic());
    assert_eq!((none.sizes(), none.sum_all().backward().of(&x).to_vec()), (&[2, 0][..], vec![0.0; 6]));
    let (gain, nothing) = (DEVICE.ones(C::of(2)).requires_grad(), x.slice(W, ..0));
    assert_eq!(
        nothing.group_norm((C, W), 2, &gain, &gain, 1e-5).sum_all().backward().of(&gain).to_vec(),
        [0.0; 2]
    );
    let grid = DEVICE.zeros((P::of(2), One)).requires_grad();
    let unseen = x.slice(C, ..0).grid_sample(&grid, One, W, P, SampleBy::linear());
    assert_eq!((unseen.sizes(), unseen.sum_all().backward().of(&grid).to_vec()), (&[0, 2][..], vec![0.0; 2]));
}

#[test]
fn bad_sizes_and_settings_are_refused() {
    let (x, by) = (DEVICE.ones((B::of(2), C::of(4), H::of(5))), ResizeBy::nearest());
    assert_panics("`resize`: `align_corners` is a setting of `linear`", || {
        x.resize(H, Three, by.align_corners())
    });
    assert_panics("`resize`: `antialias` is a setting of `linear`", || x.resize(H, Three, by.antialias()));
    assert_panics("take floats or `u8`, not `i64`", || x.index(H).resize(H, Three, ResizeBy::linear()));
    assert_panics("axis `H` is empty in [B=2, C=4, H=0], so it cannot be resized to 3", || {
        x.slice(H, ..0).resize(H, Three, by)
    });
    assert_panics("`resize`: the tensor is too large", || x.resize(H, H::of(usize::MAX), by));
    assert_panics("axis `Three` is declared with size 3", || {
        DEVICE.ones(Three).resize(Three, Three::of(6), by)
    });

    let (grid, by) = (DEVICE.zeros((B::of(2), P::of(3), Xyz)), SampleBy::linear());
    assert_panics(
        "axis `Xyz` has size 3 in the grid [B=2, P=3, Xyz=3], but must have one coordinate for each axis of [H, C]",
        || x.grid_sample(&grid, Xyz, (H, C), P, by),
    );
    let grid = grid.slice_as(Xyz, ..2, Xy);
    assert_panics("`grid_sample`: axis `B` has size 2", || {
        x.grid_sample(&grid.slice(B, 1..), Xy, (H, C), P, by)
    });
    assert_panics("`grid_sample`: axis `H` is empty", || {
        x.slice(H, ..0).grid_sample(&grid, Xy, (H, C), P, by)
    });

    let gain = DEVICE.ones(C::of(4));
    for groups in [0, 3] {
        let message =
            format!("`group_norm`: axis `C` in [B=2, C=4, H=5] does not divide into {groups} groups");
        assert_panics(&message, || x.group_norm((C, H), groups, &gain, &gain, 1e-5));
        assert_panics(&format!("`C=4` does not divide into {groups} groups"), || {
            nn::GroupNorm::new(C::of(4), groups, H)
        });
    }
    assert_panics("`eps` must be 0 or more, not -1", || x.group_norm(C, 2, &gain, &gain, -1.0));
    assert_panics("`group_norm`: axis `C` has size 4", || {
        x.group_norm(C, 2, &gain, &gain.slice(C, 1..), 1e-5)
    });
    assert_panics("`C` is the channel axis", || nn::GroupNorm::new(C::of(4), 2, (C, H)));
    assert_panics("made for axis `C` of size 6", || {
        let mut layer = nn::GroupNorm::new(C::of(6), 2, H);
        layer.move_to(&*DEVICE);
        layer.forward(&x)
    });
}

#[test]
fn the_layer_is_the_operation_with_its_weights() {
    let x = DEVICE.randn((B::of(2), H::of(3), C::of(4)), &mut seeded(0)).cast::<f64>();
    let mut layer = nn::GroupNorm::new(C::of(4), 2, H).eps(0.5).cast::<f64>();
    layer.move_to(&*DEVICE);
    assert_eq!(Vec::from_iter(layer.parameters().iter().map(|it| it.name().to_owned())), ["weight", "bias"]);
    let expected = x.group_norm((C, H), 2, &layer.weight(), &layer.bias().unwrap(), 0.5);
    let wanted = expected.square().sum_all().backward().of(&layer.weight());
    let net = nn::Sequential((layer.without_bias(),));
    let found = net.forward(&x, Mode::eval());
    assert_close!(found, expected);
    assert_close!(found.square().sum_all().backward().of(&net.0.0.weight()), wanted);
    assert_eq!(net.parameters().len(), 1);
}

#[test]
fn a_new_name_may_be_that_of_another_old_axis() {
    let x = DEVICE.arange((B::of(2), H::of(2), W::of(3))).cast::<f32>();
    let expected: Tensor![B, P, Q] = x.resize((H, W), (P::of(4), Q::of(6)), ResizeBy::linear());
    let swapped: Tensor![B, W, H] = x.resize((H, W), (W::of(4), H::of(6)), ResizeBy::linear());
    let shifted: Tensor![B, W, Q] = tensor!(x.resize([H, W], [W::of(4), Q::of(6)], ResizeBy::linear()));
    assert_eq!([swapped.to_vec(), shifted.to_vec()], [expected.to_vec(), expected.to_vec()]);
    let pooled: Tensor![B, W, H] = x.adaptive_max_pool((H, W), (W::of(1), H::of(3)));
    assert_eq!(pooled.to_vec(), [3.0, 4.0, 5.0, 9.0, 10.0, 11.0]);
}

//! What attention hides must not matter, and what it shows must. `SHAPEWISE_TEST_DEVICE` names the device.

use shapewise::prelude::*;

axes! { H, Group, T, S, Dk, Dv }

const NAMES: [&str; 4] =
    ["the result", "the queries' gradient", "the keys' gradient", "the values' gradient"];
const QUERY: usize = 0;
const KEY: usize = 1;
const VALUE: usize = 2;
const UPSTREAM: usize = 3;
const NON_FINITE: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

fn device() -> Device {
    std::env::var("SHAPEWISE_TEST_DEVICE").map_or(Device::cpu(), |name| name.parse().unwrap())
}

/// An element type, with its greatest number and the error allowed relative to the greatest that is expected.
trait Tested: Float {
    const GREATEST: f64;
    const TOLERANCE: f64;
}

macro_rules! tested {
    ($($E:ty: $greatest:expr, $tolerance:expr;)*) => {$(
        impl Tested for $E {
            const GREATEST: f64 = $greatest;
            const TOLERANCE: f64 = $tolerance;
        }
    )*};
}

tested! {
    f64: f64::MAX, 1e-12;
    f32: f32::MAX as f64, 1e-5;
    f16: 65504.0, 3e-3;
    bf16: 3.38e38, 2e-2;
}

macro_rules! in_every_type {
    ($test:ident) => {{
        $test::<f32>();
        $test::<f64>();
        $test::<f16>();
        $test::<bf16>();
    }};
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sight {
    Causal,
    /// Each pair has its own flag. Query 1 sees no key, and no query sees key 1.
    Pairs,
    /// No query sees the last third of the keys.
    Padding,
}

#[derive(Clone, Copy, Debug)]
struct Shape {
    sight: Sight,
    heads: usize,
    /// The heads of queries that share a head of keys and values.
    group: usize,
    queries: usize,
    keys: usize,
    /// Of a key and of a value.
    widths: [usize; 2],
    /// Whether the keys and the values lie in memory one feature after another.
    is_turned: bool,
}

impl Shape {
    fn new(sight: Sight, queries: usize, keys: usize) -> Self {
        Self { sight, heads: 1, group: 1, queries, keys, widths: [4, 5], is_turned: false }
    }

    fn sees(&self, query: usize, key: usize) -> bool {
        match self.sight {
            Sight::Causal => key + self.queries <= query + self.keys,
            Sight::Pairs => {
                query != 1 && key != 1 && !(query * query + 2 * key + query * key / 7).is_multiple_of(3)
            }
            Sight::Padding => key < self.keys - self.keys / 3,
        }
    }

    /// The rows and the width of each matrix of an operand.
    fn matrix(&self, operand: usize) -> [usize; 2] {
        [[self.queries, self.keys, self.keys, self.queries][operand], self.widths[operand / 2]]
    }
}

/// The queries, keys, values and upstream gradient of one attention, row after row.
#[derive(Clone)]
struct Case {
    shape: Shape,
    operands: [Vec<f64>; 4],
    /// What was put into them, for messages.
    changes: String,
}

impl Case {
    /// With numbers that every type holds exactly, none of them zero.
    fn new(shape: Shape) -> Self {
        let mut rng = fastrand::Rng::with_seed(7);
        let operands = [QUERY, KEY, VALUE, UPSTREAM].map(|operand| {
            let ([rows, width], group) = (shape.matrix(operand), [shape.group, 1, 1, shape.group][operand]);
            (0..shape.heads * group * rows * width)
                .map(|_| f64::from(2 * rng.i8(-16..16) + 1) / 16.0)
                .collect()
        });
        Self { shape, operands, changes: String::new() }
    }

    /// Puts `value` in these rows of the operand's first matrix: in one column, or else in all.
    fn with(mut self, operand: usize, rows: &[usize], column: Option<usize>, value: f64) -> Self {
        let [_, width] = self.shape.matrix(operand);
        for row in rows {
            self.operands[operand][row * width..][column.map_or(0..width, |at| at..at + 1)].fill(value);
        }
        self.changes += &format!(", {value:e} in operand {operand} at {rows:?} and {column:?}");
        self
    }

    /// By plain loops that skip hidden pairs, and for the gradients the queries with no upstream gradient.
    fn expected(&self) -> [Vec<f64>; 4] {
        let (shape, [q, k, v, g]) = (self.shape, &self.operands);
        let Shape { queries: t, keys: s, widths: [d, e], .. } = shape;
        let [mut out, mut dq, mut dk, mut dv] = [g, q, k, v].map(|like| vec![0.0; like.len()]);
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let add = |to: &mut [f64], factor: f64, from: &[f64]| {
            to.iter_mut().zip(from).for_each(|(to, x)| *to += factor * x);
        };
        // No small change moves an infinite score, and the slope of a NaN is NaN already.
        let finite_part = |x: &[f64]| Vec::from_iter(x.iter().map(|&x| if x.is_finite() { x } else { 0.0 }));
        let above = |score: f64, top: f64| if score == top { 0.0 } else { score - top };
        let scale = (d as f64).sqrt().recip();
        for i in 0..shape.heads * shape.group * t {
            let (query, upstream, first) = (&q[i * d..][..d], &g[i * e..][..e], i / t / shape.group * s);
            let keys: Vec<_> = (0..s).filter(|&j| shape.sees(i % t, j)).map(|j| first + j).collect();
            let scores: Vec<_> = keys.iter().map(|j| scale * dot(query, &k[j * d..][..d])).collect();
            let top = scores.iter().copied().fold(f64::MIN, f64::max);
            let total = scores.iter().map(|&score| above(score, top).exp()).sum::<f64>();
            let weight = |score: &f64| if total == 0.0 { 0.0 } else { above(*score, top).exp() / total };
            let weights = || keys.iter().copied().zip(scores.iter().map(weight));
            weights().for_each(|(j, weight)| add(&mut out[i * e..], weight, &v[j * e..][..e]));
            if upstream.iter().all(|&x| x == 0.0) {
                continue;
            }
            let along_upstream = |x: &[f64]| {
                upstream.iter().zip(x).filter(|(g, _)| **g != 0.0).map(|(g, x)| g * x).sum::<f64>()
            };
            let mean = along_upstream(&out[i * e..]);
            for (j, weight) in weights() {
                add(&mut dv[j * e..], weight, upstream);
                let slope = scale * weight * (along_upstream(&v[j * e..]) - mean);
                add(&mut dq[i * d..], slope, &finite_part(&k[j * d..][..d]));
                add(&mut dk[j * d..], slope, &finite_part(query));
            }
        }
        [out, dq, dk, dv]
    }

    fn found<E: Tested>(&self) -> [Vec<f64>; 4] {
        let (shape, device, [q, k, v, g]) = (self.shape, device(), self.operands.clone());
        let (h, group) = (H::of(shape.heads), Group::of(shape.group));
        let (t, s) = (T::of(shape.queries), S::of(shape.keys));
        let (dk, dv) = (Dk::of(shape.widths[0]), Dv::of(shape.widths[1]));
        let q = Tensor::from_vec((h, group, t, dk), q).unwrap().cast::<E>().to(&device).requires_grad();
        let g = Tensor::from_vec((h, group, t, dv), g).unwrap().cast::<E>().to(&device);
        let mut k = Tensor::from_vec((h, s, dk), k).unwrap().cast::<E>().to(&device);
        let mut v = Tensor::from_vec((h, s, dv), v).unwrap().cast::<E>().to(&device);
        if shape.is_turned {
            k = k.reorder((H, Dk, S)).contiguous().reorder((H, S, Dk));
            v = v.reorder((H, Dv, S)).contiguous().reorder((H, S, Dv));
        }
        let (k, v) = (k.requires_grad(), v.requires_grad());
        let flags =
            |rows| (0..rows * shape.keys).map(|at| shape.sees(at / shape.keys, at % shape.keys)).collect();
        let pairs = Tensor::from_vec((t, s), flags(shape.queries)).unwrap().to(&device);
        let padding = Tensor::from_vec(s, flags(1)).unwrap().to(&device);
        let y: Tensor![H, Group, T, Dv; E] = match shape.sight {
            Sight::Causal => tensor!(q.causal_attention(k, v, Dk, T, S)),
            Sight::Pairs => tensor!(q.masked_attention(k, v, Dk, S, pairs)),
            Sight::Padding => tensor!(q.masked_attention(k, v, Dk, S, padding)),
        };
        let grads = tensor!((y * g).sum_all()).backward();
        [
            y.cast::<f64>().to_vec(),
            grads.of(&q).cast::<f64>().to_vec(),
            grads.of(&k).cast::<f64>().to_vec(),
            grads.of(&v).cast::<f64>().to_vec(),
        ]
    }

    /// Checks that `found` is close to `expected` where that is finite, and that elsewhere `other` holds of the two.
    fn compare<E: Tested>(&self, name: &str, found: &[f64], expected: &[f64], other: fn(f64, f64) -> bool) {
        let largest = expected.iter().filter(|x| x.is_finite()).fold(1.0, |top, x| x.abs().max(top));
        assert_eq!(found.len(), expected.len());
        for (at, (&x, &y)) in found.iter().zip(expected).enumerate() {
            let is_right = if y.is_finite() { (x - y).abs() <= E::TOLERANCE * largest } else { other(x, y) };
            let (shape, element) = (self.shape, std::any::type_name::<E>());
            assert!(is_right, "{name} is {x} at {at}, not {y}, in {element} for {shape:?}{}", self.changes);
        }
    }

    /// The result must have the same NaNs and infinities as the loops'. A gradient may have one for the other.
    fn check<E: Tested>(&self) {
        let (found, expected) = (self.found::<E>(), self.expected());
        self.compare::<E>(NAMES[0], &found[0], &expected[0], |x, y| x == y || (x.is_nan() && y.is_nan()));
        for at in 1..4 {
            self.compare::<E>(NAMES[at], &found[at], &expected[at], |x, _| !x.is_finite());
        }
    }
}

/// Between them, these take each way through attention on each device, and cross the edges of its tiles.
fn shapes() -> [Shape; 9] {
    [
        Shape::new(Sight::Causal, 70, 100),
        Shape::new(Sight::Causal, 9, 6),
        Shape::new(Sight::Causal, 2, 9),
        Shape { is_turned: true, ..Shape::new(Sight::Pairs, 35, 67) },
        Shape { heads: 2, group: 2, ..Shape::new(Sight::Padding, 6, 10) },
        Shape::new(Sight::Padding, 1, 270),
        Shape { is_turned: true, ..Shape::new(Sight::Pairs, 3, 11) },
        // Too wide for a GPU's fused kernels.
        Shape { widths: [259, 5], ..Shape::new(Sight::Causal, 17, 19) },
        Shape { widths: [259, 5], ..Shape::new(Sight::Pairs, 5, 7) },
    ]
}

/// A position of padding holds `value` in its query, key and value, and the loss leaves out whatever can see it.
fn padded(shape: Shape, value: f64) -> Case {
    let keys: Vec<_> = match shape.sight {
        Sight::Causal => vec![shape.keys - (shape.queries / 2).max(1), shape.keys - 1],
        Sight::Pairs => vec![1, shape.keys - 2],
        Sight::Padding => (0..shape.keys).filter(|&key| !shape.sees(0, key)).collect(),
    };
    let is_padding = |&query: &usize| query % 4 == 3 || keys.iter().any(|&key| shape.sees(query, key));
    let queries: Vec<_> = (0..shape.queries).filter(is_padding).collect();
    let case = Case::new(shape).with(KEY, &keys, None, value).with(VALUE, &keys, None, value);
    case.with(QUERY, &queries, None, value).with(UPSTREAM, &queries, None, 0.0)
}

#[test]
fn padding_changes_nothing_else_whatever_it_holds() {
    fn test<E: Tested>() {
        for shape in shapes() {
            // The results of the padding itself are NaN here, and are not compared.
            let expected = padded(shape, f64::NAN).expected();
            assert!(expected[1..].concat().iter().all(|x| x.is_finite()));
            let clean = device().eq(&Device::cpu()).then(|| padded(shape, 1.0).found::<E>());
            for value in [f64::NAN, f64::NEG_INFINITY, E::GREATEST] {
                let case = padded(shape, value);
                for (at, found) in case.found::<E>().iter().enumerate() {
                    case.compare::<E>(NAMES[at], found, &expected[at], |_, _| true);
                    // The CPU's careful paths add the same terms in the same order.
                    let Some(clean) = &clean else { continue };
                    let mut all = found.iter().zip(&clean[at]).zip(&expected[at]);
                    assert!(all.all(|((x, y), z)| x == y || z.is_nan()), "{} of {shape:?}", NAMES[at]);
                }
            }
        }
    }
    in_every_type!(test);
}

#[test]
fn a_nan_or_an_infinity_reaches_exactly_what_sees_it() {
    fn test<E: Tested>() {
        for (index, shape) in shapes().into_iter().enumerate() {
            for operand in [QUERY, KEY, VALUE, UPSTREAM] {
                let ([rows, _], value) = (shape.matrix(operand), NON_FINITE[(index + operand) % 3]);
                let row = if matches!(operand, KEY | VALUE) { rows - 1 } else { rows / 2 };
                Case::new(shape)
                    .with(operand, &[1.min(rows - 1), row][index % 2..], Some(2), value)
                    .check::<E>();
            }
        }
    }
    in_every_type!(test);
}

#[test]
fn a_visible_nan_shows_beside_a_hidden_one() {
    fn test<E: Tested>() {
        for shape in [Shape::new(Sight::Padding, 1, 270), Shape::new(Sight::Padding, 20, 9)] {
            let case = Case::new(shape).with(VALUE, &[shape.keys - 1], None, f64::NAN);
            let case = case.with(VALUE, &[2], Some(0), f64::NAN).with(VALUE, &[3], Some(1), f64::INFINITY);
            let case =
                case.with(VALUE, &[3], Some(2), f64::INFINITY).with(VALUE, &[4], Some(2), f64::NEG_INFINITY);
            case.check::<E>();
        }
    }
    in_every_type!(test);
}

#[test]
fn a_feature_that_the_loss_leaves_out_reaches_no_gradient() {
    fn test<E: Tested>() {
        for shape in [Shape::new(Sight::Causal, 7, 40), Shape::new(Sight::Pairs, 3, 11)] {
            let case = Case::new(shape).with(VALUE, &[2, shape.keys - 1], Some(3), f64::NAN);
            let case = case.with(UPSTREAM, &Vec::from_iter(0..shape.queries), Some(3), 0.0);
            assert!(case.expected()[1..].concat().iter().all(|x| x.is_finite()));
            case.check::<E>();
        }
    }
    in_every_type!(test);
}

#[test]
fn infinite_scores_have_no_weight_or_share_all_of_it() {
    fn test<E: Tested>() {
        for shape in [Shape::new(Sight::Causal, 7, 7), Shape::new(Sight::Padding, 2, 270)] {
            // Under the causal rule, the first query has no other score.
            let case = Case::new(shape).with(QUERY, &Vec::from_iter(0..shape.queries), Some(0), 1.0);
            for infinity in [f64::NEG_INFINITY, f64::INFINITY] {
                let case = case.clone().with(KEY, &[0, shape.keys / 2], Some(0), infinity);
                assert!(case.expected().concat().iter().all(|x| x.is_finite()));
                case.check::<E>();
            }
        }
    }
    in_every_type!(test);
}

#[test]
fn equal_scores_share_the_weight_however_large() {
    fn test<E: Tested>() {
        for shape in [Shape::new(Sight::Causal, 7, 7), Shape::new(Sight::Padding, 2, 270)] {
            let [queries, keys] = [shape.queries, shape.keys].map(|len| Vec::from_iter(0..len));
            for sign in [1.0, -1.0] {
                let case = Case::new(shape).with(QUERY, &queries, None, 16384.0);
                let case = case.with(KEY, &keys, None, sign * 16384.0);
                // The other two gradients are the rounding error of a sum that cancels, times 16,384.
                let (found, expected) = (case.found::<E>(), case.expected());
                for at in [0, 3] {
                    case.compare::<E>(NAMES[at], &found[at], &expected[at], |_, _| false);
                }
            }
        }
    }
    in_every_type!(test);
}

/// The first three results of a layer, its input's gradient, and the norm of all gradients.
/// The last two positions hold `padding`.
fn through_a_layer(is_causal: bool, padding: f32) -> [Vec<f32>; 3] {
    let (device, rng) = (device(), &mut seeded(3));
    let mut layer = nn::MultiHeadAttention::new(Dk::of(8), 2, rng);
    layer.move_to(&device);
    let mut x = randn((T::of(5), Dk::of(8)), rng).to_vec();
    x[3 * 8..].fill(padding);
    let x = Tensor::from_vec((T::of(5), Dk::of(8)), x).unwrap().to(&device).requires_grad();
    let is_real = Tensor::from_vec(T::of(5), vec![true, true, true, false, false]).unwrap().to(&device);
    let y: Tensor![T, Dk] = match is_causal {
        true => layer.forward_causal(&x, T),
        false => layer.forward_masked(&x, &x.twin(T), Twin::<T>, &is_real.twin(T)),
    };
    let y = y.slice(T, 0..3);
    let grads = y.square().sum_all().backward();
    [y.to_vec(), grads.of(&x).to_vec(), vec![grads.norm() as f32]]
}

#[track_caller]
fn assert_layer_ignores_padding(part: usize) {
    for is_causal in [false, true] {
        let expected = &through_a_layer(is_causal, 0.0)[part];
        assert!(expected.iter().any(|&x| x != 0.0));
        for padding in [f32::NAN, f32::INFINITY, f32::MAX] {
            let found = &through_a_layer(is_causal, padding)[part];
            let is_close = found.iter().zip(expected).all(|(x, y)| (x - y).abs() <= 1e-5 * y.abs().max(1.0));
            assert!(is_close, "with {padding}, {found:?} is not {expected:?}");
        }
    }
}

#[test]
fn padding_reaches_neither_the_result_of_a_layer_nor_the_gradient_of_its_input() {
    assert_layer_ignores_padding(0);
    assert_layer_ignores_padding(1);
}

#[test]
fn padding_does_not_reach_the_gradients_of_a_layers_parameters() {
    assert_layer_ignores_padding(2);
}

//! The code that errors suggest, as they spell it. It is here to be compiled: `tests/messages` checks that none is missing.
//!
//! A message that can appear outside `tensor!` has its code outside the macro here.
#![allow(unused, clippy::all)]

use shapewise::custom::ElementWise;
use shapewise::prelude::*;

axes! { B, T, S, N, F, A, C, Top, Sample, Vocab, Class, Row, Col, In = 2, Channel, Time, Height, Width }
axes! { H = 12, D = H * Dh }
axes! { Dh = 2, Joint = 6, Pair = 2, Grip = 2, Goal = 1, Both = Joint + Grip, All = Joint + Grip + Goal }
axes! { Out = 1 }
axes! { Hidden = 32 }
axes! { Depth = 3 }

mod declarations {
    use shapewise::prelude::*;

    const CONST: usize = 3;
    axes! { #[independent] pub B, T, Fixed = { CONST } }
    axes! { Width = 4 }

    type Pinned = Tensor![B, T; f32, Cuda];
    type Floats = Tensor![B, T; f32];
    type Ids = Tensor![B, T; i64];

    fn mixed(x: &Tensor![B, T]) -> Tensor![T] {
        x.mean(across(B))
    }
}

fn bounds<A, C, W, P>(_: &Tensor![A, Twin<A>])
where
    A: Axis,
    A: FixedAxis,
    A: SameSize<C>,
    C: Resizable,
    C: Axis,
    W: Splits<(A, C)> + Axis,
    P: Joins<(A, C)> + Axis,
{
}

fn generic<N: Axis, F: Axis>(x: &Tensor![N, F]) {}

fn generic_layers<A: Axis, C: FixedAxis>(axis: impl SizedAxis<A>) -> (nn::LayerNorm<A>, nn::LayerNorm<C>) {
    (nn::LayerNorm::new(axis), nn::LayerNorm::new(C::AXIS))
}

fn lifted(x: &Tensor![B, T, D]) -> Tensor![B, T] {
    fn f<N: Axis>(x: &Tensor![N, D]) -> Tensor![N] {
        x.sum(D)
    }
    x.lift(D, f)
}

fn f<N: Axis>(x: &Tensor![B, N]) {}

fn making(n: usize, values: Vec<f32>, x: &Tensor![B, T]) -> shapewise::Result<()> {
    let _ = Tensor::from_vec((B::of(n), D), values)?;
    let list = [1.0_f32, 2.0];
    let _ = Tensor::from_slice(T::of(list.len()), &list)?;
    let _ = (zeros(B::of(n)), zeros(T::of(32)), zeros(x.axis(B)), full(D, 0.5));
    Ok(())
}

fn element_wise(mut x: Tensor![B, T], y: Tensor![B, T], a: &Tensor![T], b: &Tensor![T], n: usize) {
    let _ = [x.ln(), x.ln_1p(), x.clamp(0.0, 1.0), x.maximum(0.0), x.minimum(1.0), x.pow(3.0), x.square()];
    let _ = [x.relu(), x.gelu(), x.silu(), x.tanh(), x.sigmoid()];
    let _ = (a.maximum(b), a.minimum(b), x.cast::<i64>() + n as i64, tensor!(x == y), tensor!(x > 0.5));
    assert_close!(x, y);
    x.fill(0.0);
    x.assign(&y);
    x += &y;
    x.view_mut().select(B, 0).fill(0.0);
    let w = x.requires_grad();
}

fn looking(x: &Tensor![B, T], y: &Tensor![B], device: Device) -> shapewise::Result<()> {
    let _ = (x.describe(), x.sizes(), x.element_count(), x.rank(), x.mean_all().item());
    let _ = (x.to(&Device::cpu()), x.to(&Device::cuda(0)?), x.to(&device), y.to(&x.device()));
    Ok(())
}

fn pieces(x: &Tensor![B, T, D], t: usize) {
    let _ = (x.select(T, 2), x.select(T, t), x.slice(T, 2..3), x.slice(T, 2..5).step_by(T, 2), x.unstack(T));
    let _ = (x.var(D, 0), x.var(D, 1), x.sum((B, T)), x.sum((T, D)), x.unsqueeze(Out), x.expand(H));
    let x = tensor!(x.split(D, [H, Dh]));
    let _ = tensor!(x.merge([H, Dh], D));
}

fn arranging(x: &Tensor![B, T], square: &Tensor![A, C], joints: &Tensor![Joint], y: &Tensor![B]) {
    let _ = (x.reorder((T, B)), tensor!([T, B] = x), tensor!([T, B] = x.relu()));
    f(&tensor!(x.relu()));
    let x = square;
    let _ = x.swap(A, C);
    let x = joints;
    let _ = (x.slice_as(Joint, 0..2, Pair), x.expand(y.axis(B)));
}

fn joining(a: &Tensor![Joint], b: &Tensor![Grip], c: &Tensor![Goal]) {
    let _ = tensor!(a.join(b, [Joint, Grip], Both));
    let _ = tensor!(a.join((b, c), [Joint, Grip, Goal], All));
}

fn products(x: &Tensor![B, D], w: &Tensor![D, Out], a: &Tensor![T], b: &Tensor![T], axis: T) {
    let _ = (tensor!(x.dot(w, D)), (a * b).sum(axis));
}

fn classes(x: &Tensor![B, Class], table: &Tensor![Vocab, D], ids: &Tensor![B; i64], labels: Tensor![B; i64]) {
    let _ = (tensor!(x.take(Class, ids)), tensor!(table.take(Vocab, ids)), x.top_k(Class, Top::of(5)));
    let _ = tensor!(x.cross_entropy(labels, Class));
    let x = table;
    let _ = tensor!(x.take(Vocab, ids));
}

fn masks(x: &Tensor![B, T, S], mask: &Tensor![B; bool], a: &Tensor![B], b: &Tensor![B]) {
    let _ = tensor!(mask.if_else(f32::NEG_INFINITY, x));
    let _ = tensor!(causal_mask((x.axis(T), x.axis(S))).if_else(x, 0.0));
    let _ = tensor!((mask.if_else(x, 0.0), mask.if_else(a, b), mask.any(B).item(), (x > 0.0) & (x < 1.0)));
}

fn only_in_the_macro(mut x: Tensor![B, T, F], y: &Tensor![T, F], loss: &Tensor![], mut total: f32) {
    axes! { H, Dh, D = H * Dh }
    tensor! {
        let _ = (x - x.mean(F), x.sum([B, T]), x.rename(F, D).split(D, [H::of(12), Dh]));
        x.view_mut().select(B, 0).assign(y);
        total += loss.item();
        let x: [B, 1] = [[1.0]];
        let _ = x.squeeze(1);
    }
}

fn sliding(image: &Tensor![Channel, Height, Width], sound: &Tensor![Channel, Time], rng: &mut Rng) {
    let (filters, taps) =
        (zeros((Out, image.axis(Channel), Pair, Depth)), zeros((Out, sound.axis(Channel), Pair)));
    let _ = tensor!(image.conv(filters, [Channel, Height, Width], Conv::new().stride::<2>().padding::<1>()));
    let _ = tensor!(sound.conv(taps, [Channel, Time], Conv::new()).max_pool(Time, Pool::size::<2>()));
    let x = zeros((Row::of(9), Col::of(9)));
    let _ = (x.adaptive_avg_pool((Row, Col), (Row::of(7), Col::of(7))), x.mean((Row, Col)));
    let _ = (Conv::new().dilation::<2>(), RunTimeConv::new(), RunTimePool::size(2));
    let kernel: [usize; 2] = [3, 5];
    let _ = nn::Conv2d::new(In, Out, (Row, Col), 3, Conv::new().padding::<1>(), rng);
}

struct Own;

impl shapewise::custom::AlongAxis<2> for Own {
    const NAME: &str = "own";

    fn row(&self, _: [&[f64]; 2], _: &mut [f64]) {}
}

impl ElementWise<2> for Own {
    const NAME: &str = "own";

    fn value(&self, [a, b]: [f64; 2]) -> f64 {
        a + b
    }
}

impl nn::Layer<Tensor![B], Tensor![B]> for Own {
    fn apply(&self, x: &Tensor<(B,)>, _: Mode<'_>) -> Tensor![B] {
        x.clone()
    }
}

#[derive(Module)]
struct Block {
    #[module(buffer)]
    mean: Tensor![In],
    #[module(skip)]
    own: Own,
}

impl Block {
    fn new(rng: &mut Rng) -> Self {
        Self { mean: randn(In, rng), own: Own }
    }
}

use shapewise as path;

#[derive(Module)]
#[module(crate = path)]
struct Model {
    #[module(rename = "key")]
    encoder: nn::Linear<In, In>,
    blocks: Vec<Block>,
}

fn models(n: usize, rng: &mut Rng, device: Device, path: &str) -> shapewise::Result<()> {
    let blocks = (0..n).map(|_| Block::new(rng)).collect();
    let mut model = Model { encoder: nn::Linear::new(In, In, rng), blocks };
    model.move_to(&device);
    model.save(path)?;
    model.load(path)?;
    let _ = nn::Lstm::new(In, Hidden, T, rng);
    model.encoder.freeze();
    model.encoder.unfreeze();
    model.set_parameters(|_| None::<Tensor![Rest]>);
    for parameter in model.parameters() {
        println!("{}", parameter.name());
    }
    let _ = (model.buffers(), model.parameter_count(), model.encoder.twin_weight());
    Ok(())
}

fn layers(
    layer: &nn::Linear<In, Out>,
    cell: &nn::GruCell<In, Hidden>,
    steps: &Tensor![T, In],
    gate: &Tensor![In],
) {
    for x in steps.unstack(T) {
        let state: Tensor![Hidden] = cell.initial_state(&x);
        let _ = cell.forward(&x, &state);
        let _: Tensor![Out] = tensor!(layer.forward(&(gate * x)));
    }
    let _ = nn::Function(|x: &Tensor![B, Class]| x.softmax(Class));
}

fn dropping(x: Tensor![B], mode: Mode<'_>) -> Tensor![B] {
    nn::Dropout::new(0.1).forward(&x, mode)
}

fn key_mask(mask: &Tensor![B, T; bool]) {
    let _: &Tensor![B, Twin<T>; bool] = &mask.twin(T);
}

fn losses(logits: &Tensor![B, Class], labels: Tensor![B; i64], targets: Tensor![B, Class], w: Tensor![In]) {
    let (y, target) = (logits, targets.clone());
    let loss = logits.cross_entropy(&labels, Class) + logits.bce_with_logits(&targets) + y.mse(&target);
    let _ = (loss.backward().of(&w), loss.grad(&w));
}

fn losses_with_settings(logits: Tensor![B, Class], labels: Tensor![B; i64], weights: Tensor![Class]) {
    use shapewise::BinaryCrossEntropy;
    let target = logits.ones_like();
    let _ = tensor!(logits.cross_entropy_each(labels, Class));
    let _ = tensor!(logits.bce_with_logits_with(target, BinaryCrossEntropy::new().pos_weight(&weights)));
}

fn training(mut model: Model, loss: Tensor![], rate: f32, schedule: optim::Schedule, mut rng: Rng) {
    let _ = (optim::Adam::new(1e-3), optim::Adam::new(f64::from(rate)), Mode::train(&mut rng), Mode::eval());
    let mut optimizer = optim::Adam::new(schedule);
    optimizer.step(&mut model, &loss.backward());
    let mut grads = loss.backward();
    grads.clip_norm(1.0);
    let _ = (optimizer.learning_rate(), optim::checkpoint::<1>, optim::resume::<1>);
}

fn batching(x: Tensor![Sample, In], y: Tensor![Sample]) {
    for batch in batches(&x, Sample, B::of(32)) {}
    for (x, y) in batches((&x, &y), Sample, B::of(32)) {}
}

fn activations(x: Tensor![In]) {
    let _ = (x.hard_swish(), x.clamp(0.0, 6.0), x.clamp(-1.0, 1.0), tensor!(1.050701 * x.elu(1.673263)));
}

fn square() {
    axes! { N = 2 }
    let _ = eye((N, Twin::<N>));
}

pub fn main() {}

fn by_positions(mut x: Tensor![B, T], ids: Tensor![S; i64], y: Tensor![S, T]) {
    tensor!(x.assign_at(B, ids, y));
    tensor!(x.fill_at(B, ids, 0.0));
    let _ = x.repeat_interleave(T, 2);
}

fn ranks_and_triangles(x: Tensor![N, Row, Col]) {
    let _ = (x.tril(Row, Col, 0), x.quantile(N, 0.95));
}

fn by_a_mask(mut x: Tensor![B, T], mask: Tensor![T; bool]) {
    x.fill_where(&mask, 0.0);
}

fn matrices(m: Tensor![Row, Col], b: Tensor![Row]) -> shapewise::Result<()> {
    let _ = (m.inverse(Row, Col)?, m.solve(&b, Row, Col)?);
    Ok(())
}

fn pictures() {
    use shapewise::ResizeBy;
    axes! { H, W }
    let x = zeros((H::of(2), W::of(2)));
    let _ = x.resize((H, W), (H::of(64), W::of(64)), ResizeBy::linear());
}

//! Whole runs: batches, clipping, skipped steps, optimiser state and metrics.

use crate::*;
use shapewise::processes::{Group, World};

#[derive(Module)]
pub struct Net<W: Axis> {
    attention: nn::MultiHeadAttention<D>,
    up: nn::Linear<D, W>,
    norm: nn::BatchNorm<W>,
    down: nn::Linear<W, D>,
    /// The same parameter as `down`'s bias.
    shift: Tensor![D],
}

pub struct Run<W: Axis> {
    pub model: Net<W>,
    pub optimizer: optim::AdamW,
    pub rng: Rng,
}

impl<W: Axis> Run<W> {
    pub fn new(sharded: bool) -> Self {
        let (device, mut rng, wide) = (device(), seeded(0), W::of(5));
        let attention = nn::MultiHeadAttention::new(D, 3, &mut rng).without_bias();
        let (up, down) =
            (nn::Linear::new(D, wide, &mut rng).without_bias(), nn::Linear::new(wide, D, &mut rng));
        let (attention, shift) =
            (if sharded { attention.shard_heads(Inner) } else { attention }, down.bias().unwrap());
        let mut model = Net { attention, up, norm: nn::BatchNorm::new(wide), down, shift };
        model.move_to(&device);
        let optimizer = optim::AdamW::new(0.01).decay_only(|it| it.element_count() > 6);
        Self { model, optimizer: if sharded { optimizer.shard_state(World) } else { optimizer }, rng }
    }

    /// One pass over seven samples, the last of which is a batch of its own. Gives the losses and the norms.
    pub fn epoch<N: Axis + Resizable>(&mut self) -> Vec<(String, Vec<f32>)> {
        let (data, mut metrics) = (device().randn((H::of(7), T::of(3), D), &mut seeded(1)), Metrics::new());
        for x in batches(&data, H, N::of(3)).shuffled(&mut self.rng) {
            let (net, mode) = (&self.model, Mode::train(&mut self.rng));
            let hidden = net.norm.forward(&net.up.forward(&net.attention.forward_causal(&x, T)), mode);
            let loss =
                tensor!(net.down.forward(&nn::Dropout::new(0.2).forward(&hidden.gelu(), mode)) + net.shift)
                    .mse(&x);
            let mut grads = loss.backward();
            metrics.log("loss", &loss);
            metrics.log_number("norm", grads.norm());
            metrics.log("norm", &grads.clip_norm_on_device(0.5));
            self.optimizer.step(&mut self.model, &grads);
        }
        let series =
            |name: &str| (name.into(), metrics.values(name).iter().map(|&value| value as f32).collect());
        [metrics.names().map(series).collect(), whole(&self.model)].concat()
    }
}

#[test]
fn a_run_is_the_same_on_any_grid() {
    let (mut plain, mut sharded) = (Run::<F>::new(false), Run::<Hidden>::new(true));
    for _ in 0..2 {
        assert_near(&sharded.epoch::<Batch>(), &plain.epoch::<B>());
    }
}

#[test]
fn batches_in_order_are_shared_out() {
    let data = device().index(H::of(7));
    let gathered = batches(&data, H, Shard::<B>::of(3)).map(|it| it.all_gather(Shard::<B>).to_vec());
    assert_eq!(Vec::from_iter(gathered), [&[0, 1, 2][..], &[3, 4, 5], &[6]]);
}

#[test]
fn one_bad_part_skips_the_step_everywhere() {
    let start = tensor!([Shard<F>] = [1.0, 4.0, 9.0, 16.0, 0.0]).to(&device());
    let (mut w, mut optimizer) = (start.clone().requires_grad(), optim::Sgd::new(0.1).momentum(0.5));
    let grads = w.sqrt().sum_all().backward();
    optimizer.step(&mut w, &grads);
    assert_eq!(optimizer.skipped_steps(), 1);
    assert_close!(w, start);
}

#[test]
fn sharded_state_keeps_what_half_precision_rounds_away() {
    let run = |mut optimizer: optim::Adam| {
        let mut w = device().linspace(F::of(7), 1.0, 2.0).cast::<bf16>().requires_grad();
        for _ in 0..12 {
            let grads = w.square().sum(F).backward();
            optimizer.step(&mut w, &grads);
        }
        w.to_vec()
    };
    assert_eq!(run(optim::Adam::new(1e-3).shard_state(World)), run(optim::Adam::new(1e-3)));
}

/// Memory is counted for the whole process, so no other test may run beside this one.
#[test]
#[ignore = "it must run alone"]
fn alone_each_process_holds_its_share() {
    let (device, wide) = (device(), F::of(240));
    let held = |make: &dyn Fn() -> Box<dyn std::any::Any>| {
        let before = device.memory_in_use();
        let _kept = make();
        (device.memory_in_use() - before) as f64
    };
    let layer = || nn::MultiHeadAttention::new(wide, 12, &mut seeded(0)).without_bias();
    let whole = held(&|| Box::new(layer()));
    assert_eq!(held(&|| Box::new(layer().shard_heads(World))), whole / World.size() as f64);
    let stepped = |mut optimizer: optim::Adam| -> Box<dyn std::any::Any> {
        let mut layer = layer();
        let grads = layer.forward(&ones((T::of(1), wide)), T).sum_all().backward();
        optimizer.step(&mut layer, &grads);
        Box::new((layer, optimizer))
    };
    assert_eq!(held(&|| stepped(optim::Adam::new(0.1))), 3.0 * whole);
    assert_eq!(
        held(&|| stepped(optim::Adam::new(0.1).shard_state(World))),
        whole + 2.0 * whole / World.size() as f64
    );
}

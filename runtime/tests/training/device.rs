//! Whole runs, from PyTorch's weights and data, must follow its losses.
//!
//! `SHAPEWISE_TEST_DEVICE` names the device, and `SHAPEWISE_TEST_STEPS` shortens the runs for an emulator.

mod element_types;
mod generation;
mod mixed_precision;
mod packed;
mod recurrent;
mod skipped_steps;
mod targets;

use crate::gpt::{B, Config, Gpt, T};
use crate::support::{fixture, load, scratch, snapshot, stored};
use shapewise::prelude::*;
use std::env;

axes! { Step, Colour = 2, Narrow = 4, Wide = 5, H, W, Class = 3 }

const STEPS: usize = 50;

fn device() -> Device {
    env::var("SHAPEWISE_TEST_DEVICE").map_or(Device::cpu(), |name| name.parse().unwrap())
}

fn steps() -> usize {
    env::var("SHAPEWISE_TEST_STEPS").map_or(STEPS, |count| count.parse().unwrap()).clamp(1, STEPS)
}

/// Runs `step` again and again, and compares each loss with the file's.
#[track_caller]
fn assert_follows(file: &Archive, mut step: impl FnMut(usize) -> Tensor![]) {
    let expected = stored(file, "losses");
    assert!(
        expected.len() == STEPS && expected[STEPS - 1] < 0.7 * expected[0],
        "the recorded run must learn"
    );
    let mut worst = 0.0f64;
    for (at, expected) in expected.into_iter().enumerate().take(steps()) {
        let found = f64::from(step(at).item());
        let error = (found / expected - 1.0).abs();
        assert!(error <= 1e-4, "the loss of step {at} is {found}, and PyTorch's {expected}");
        worst = worst.max(error);
    }
    println!("the largest relative difference is {worst:.1e}");
}

#[test]
fn a_transformer_follows_pytorch_under_adamw() {
    let (file, device, rng) = (fixture!("transformer"), device(), &mut seeded(0));
    let mut model =
        Gpt::new(Config { vocabulary: 11, context: 8, width: 16, heads: 2, layers: 2, dropout: 0.0 }, rng);
    model.move_to(&device);
    load(&mut model, &file, "model");
    let ids: Tensor![Step, B, T; i64] = file.get_cast("ids").unwrap().to(&device);
    let schedule = optim::Schedule::cosine(0.01, 0.001, 45).warmup(5);
    let mut optimizer =
        optim::AdamW::new(schedule).betas(0.9, 0.99).weight_decay(0.1).decay_only(|it| it.rank() == 2);
    assert_follows(&file, |step| {
        let loss = model.loss(&ids.select(Step, step), Mode::train(rng));
        let mut grads = loss.backward();
        grads.clip_norm(1.0);
        optimizer.step(&mut model, &grads);
        loss
    });
}

#[test]
fn a_convolutional_net_with_batch_norm_follows_pytorch_under_sgd() {
    let (file, device, rng) = (fixture!("convolutional"), device(), &mut seeded(0));
    let same = Conv::new().padding::<1>();
    let mut model = nn::Sequential((
        nn::Conv2d::new(Colour, Narrow, (H, W), 3, same, rng).without_bias(),
        nn::BatchNorm::new(Narrow),
        nn::Relu,
        nn::Function(|x: &Tensor![B, Narrow, H, W]| x.max_pool((H, W), Pool::size::<2>())),
        nn::Conv2d::new(Narrow, Wide, (H, W), 3, same.stride::<2>(), rng),
        nn::BatchNorm::new(Wide),
        nn::Relu,
        nn::Function(|x: &Tensor![B, Wide, H, W]| x.mean((H, W))),
        nn::Linear::new(Wide, Class, rng),
    ));
    load(&mut model, &file, "model");
    model.move_to(&device);
    let images: Tensor![Step, B, Colour, H, W] = file.get("images").unwrap().to(&device);
    let labels: Tensor![Step, B; i64] = file.get("labels").unwrap().to(&device);
    let mut optimizer = optim::Sgd::new(0.03).momentum(0.9).weight_decay(1e-3);
    assert_follows(&file, |step| {
        let logits: Tensor![B, Class] = model.forward(&images.select(Step, step % 5), Mode::train(rng));
        let loss = logits.cross_entropy(&labels.select(Step, step % 5), Class);
        optimizer.step(&mut model, &loss.backward());
        loss
    });
    if steps() == STEPS {
        let logits: Tensor![B, Class] = model.forward(&images.select(Step, 0), Mode::eval());
        assert_close!(logits, file.get::<(B, Class), f32>("logits").unwrap(), rtol = 1e-4, atol = 1e-4);
    }
}

#[test]
fn an_optimizer_follows_its_model_between_devices_and_through_a_checkpoint() {
    let run = |stops: [Device; 3]| {
        let start = || (nn::Linear::new(Colour, Class, &mut seeded(0)), optim::Adam::new(0.1), seeded(1));
        let (mut model, mut optimizer, mut rng) = start();
        for (at, device) in stops.iter().enumerate() {
            if at == 2 {
                optim::checkpoint(&model, [&optimizer], &rng).unwrap().save(scratch("moved")).unwrap();
                (model, optimizer, rng) = start();
                model.move_to(device);
                optim::resume(
                    &Archive::open(scratch("moved")).unwrap(),
                    &mut model,
                    [&mut optimizer],
                    &mut rng,
                )
                .unwrap();
            }
            model.move_to(device);
            let grads = model.forward(&randn(Colour, &mut rng).to(device)).square().sum(Class).backward();
            optimizer.step(&mut model, &grads);
            assert!(model.parameters().iter().all(|parameter| parameter.device() == *device));
        }
        snapshot(&model).into_iter().flat_map(|(_, values)| values).collect::<Vec<_>>()
    };
    let (home, away) = (run([Device::cpu(); 3]), run([Device::cpu(), device(), device()]));
    assert!(home.iter().zip(&away).all(|(a, b)| (a - b).abs() < 1e-5), "{home:?}\n{away:?}");
}

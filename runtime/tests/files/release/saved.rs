//! What the release saved. This file is compiled against the release by `write.rs`, and against today's library by
//! the tests, so it may use nothing that is newer than the release.

use shapewise::prelude::*;

axes! { pub Row = 2, pub Col, pub B = 3, pub T = 5, pub Line = 2, pub Vocab = 7, pub Width = 4, pub State = 6, pub Out = 2 }

/// Calls `$function($argument.., name, values)` for each element type, with values that include its extremes.
macro_rules! for_each_type {
    ($function:ident($($argument:expr),*)) => {
        let floats = [-0.0, 0.1, -2.5, 1e-7, f64::MAX, f64::NEG_INFINITY];
        $function($($argument,)* "f64", floats);
        $function($($argument,)* "f32", floats.map(|value| value as f32));
        $function($($argument,)* "f16", floats.map(f16::from_f64));
        $function($($argument,)* "bf16", floats.map(bf16::from_f64));
        $function($($argument,)* "i64", [0, 1, -2, 3, i64::MAX, i64::MIN]);
        $function($($argument,)* "i32", [0, 1, -2, 3, i32::MAX, i32::MIN]);
        $function($($argument,)* "u8", [0, 1, 2, 3, 128, u8::MAX]);
        $function($($argument,)* "bool", [true, true, false, true, false, false]);
    };
}
pub(crate) use for_each_type;

/// Each archive holds one tensor for each element type that its format has, and [`NOTE`].
pub const ARCHIVES: [&str; 4] =
    ["tensors.safetensors", "sharded.safetensors.index.json", "stored.npz", "deflated.npz"];

pub const NOTE: (&str, &str) = ("note", "\"première\"\nligne");

pub fn can_hold(file: &str, element_type: &str) -> bool {
    file.contains("safetensors") || element_type != "bf16"
}

/// Every layer of the release that has a state. Each of the three parts has an optimiser of its own.
type Model = (
    (nn::Embedding<Vocab, Width>, nn::Conv2d<Width, Width, Line, T, Line, T>, nn::BatchNorm<Width>),
    (nn::Conv1d<Width, Width, T, T>, nn::LayerNorm<Width>, nn::MultiHeadAttention<Width>),
    (nn::GruCell<Width, State>, nn::RmsNorm<State>, nn::Linear<State, Out>),
);

pub struct Run {
    pub model: Model,
    optimizers: (optim::AdamW, optim::Adam, optim::Sgd),
    rng: Rng,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        let (mut rng, same) = (seeded(seed), Conv::new().padding::<1>());
        let model = (
            (
                nn::Embedding::new(Vocab, Width, &mut rng),
                nn::Conv2d::new(Width, Width, (Line, T), 3, same, &mut rng),
                nn::BatchNorm::new(Width),
            ),
            (
                nn::Conv1d::new(Width, Width, T, 3, same, &mut rng),
                nn::LayerNorm::new(Width),
                nn::MultiHeadAttention::new(Width, 2, &mut rng),
            ),
            (
                nn::GruCell::new(Width, State, &mut rng),
                nn::RmsNorm::new(State),
                nn::Linear::new(State, Out, &mut rng),
            ),
        );
        // Some biases have no effect. With the usual `eps`, Adam would make whole steps of their rounding errors.
        let optimizers = (
            optim::AdamW::new(optim::Schedule::cosine(0.05, 0.0, 10).warmup(2)).eps(1e-3),
            optim::Adam::new(0.02).eps(1e-3),
            optim::Sgd::new(0.05).momentum(0.9),
        );
        Self { model, optimizers, rng }
    }

    /// Takes four steps with dropout, and returns their losses.
    pub fn train(&mut self) -> Tensor![Col] {
        let losses = [(); 4].map(|()| {
            let target = randn((B, Out), &mut self.rng);
            let loss = predict(&self.model, Mode::train(&mut self.rng)).mse(&target);
            let gradients = loss.backward();
            self.optimizers.0.step(&mut self.model.0, &gradients);
            self.optimizers.1.step(&mut self.model.1, &gradients);
            self.optimizers.2.step(&mut self.model.2, &gradients);
            loss.item()
        });
        Tensor::from_slice(Col::of(4), &losses).unwrap()
    }

    pub fn checkpoint(&self) -> ArchiveWriter {
        let (first, second, third) = &self.optimizers;
        optim::checkpoint(&self.model, [first, second, third], &self.rng).unwrap()
    }

    pub fn resume(&mut self, file: &Archive) {
        let (first, second, third) = &mut self.optimizers;
        optim::resume(file, &mut self.model, [first, second, third], &mut self.rng).unwrap();
    }
}

pub fn predict(model: &Model, mode: Mode) -> Tensor![B, Out] {
    let ((embedding, conv2d, batch_norm), (conv1d, layer_norm, attention), (gru, rms_norm, linear)) = model;
    let ids = Tensor::from_vec((B, Line, T), (0..30i64).map(|at| at * at % 11 % 7).collect()).unwrap();
    let x = batch_norm.forward(&conv2d.forward(&embedding.forward(&ids)), mode).mean(Line);
    let x = attention.forward_causal(&layer_norm.forward(&conv1d.forward(&x)), T);
    let x = nn::Dropout::new(0.2).forward(&x, mode).mean(T);
    linear.forward(&rms_norm.forward(&gru.forward(&x, &gru.forward(&x, &gru.initial_state(&x)))))
}

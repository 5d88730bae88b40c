//! An LSTM and a GRU over whole sequences.

use shapewise::prelude::*;

use crate::protocol::{Job, Result};
use crate::{Inputs, job};

axes! { B, T, In, Hidden }

type Outputs = Tensor![B, T, Hidden];

pub(crate) fn prepare(kind: &str, inputs: &Inputs) -> Result<Job> {
    let x = inputs.get::<(B, T, In)>("x")?;
    let (input, hidden, rng) = (x.axis(In), Hidden::of(x.len(In)), &mut seeded(0));
    let trains = kind.ends_with("-training");
    if kind.starts_with("lstm") {
        let lstm = inputs.load(nn::Lstm::new(input, hidden, T, rng))?;
        run(lstm, trains, move |lstm| lstm.forward(&x, Mode::eval()).0)
    } else {
        let gru = inputs.load(nn::Gru::new(input, hidden, T, rng))?;
        run(gru, trains, move |gru| gru.forward(&x, Mode::eval()).0)
    }
}

fn run<M: Module + 'static>(
    mut layer: M,
    trains: bool,
    forward: impl Fn(&M) -> Outputs + 'static,
) -> Result<Job> {
    if !trains {
        return job(move || no_grad(|| forward(&layer)));
    }
    let mut optimizer = optim::Sgd::new(0.1);
    job(move || {
        let y = forward(&layer);
        let loss = tensor!(y.square().mean_all());
        optimizer.step(&mut layer, &loss.backward());
        loss
    })
}

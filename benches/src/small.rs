//! Networks so small that the cost of each call is all that matters.

use shapewise::prelude::*;

use crate::protocol::{Job, Result};
use crate::{Inputs, job};

axes! { B, Joint = 6, Hidden = 64, Feature = 64, Out = 1 }

/// A 6-64-64-6 network with tanh between its layers. Weights are stored outputs first, as PyTorch's are.
pub(crate) fn policy(inputs: &Inputs) -> Result<Job> {
    let (w1, b1) = (inputs.get::<(Hidden, Joint)>("w1")?, inputs.get::<(Hidden,)>("b1")?);
    let (w2, b2) = (inputs.get::<(Feature, Hidden)>("w2")?, inputs.get::<(Feature,)>("b2")?);
    let (w3, b3) = (inputs.get::<(Joint, Feature)>("w3")?, inputs.get::<(Joint,)>("b3")?);
    let x = inputs.get::<(Joint,)>("x")?;
    job(move || tensor!(((x.dot(w1, Joint) + b1).tanh().dot(w2, Hidden) + b2).tanh().dot(w3, Feature) + b3))
}

/// A network with ReLU between its three layers, as a `Sequential`.
pub(crate) fn relu_policy(inputs: &Inputs) -> Result<Job> {
    axes! { Seen, First, Second, Action }
    let net = nn::Sequential((
        linear::<Seen, First>(inputs, 1)?,
        nn::Relu,
        linear::<First, Second>(inputs, 2)?,
        nn::Relu,
        linear::<Second, Action>(inputs, 3)?,
    ));
    let x = inputs.get::<(Seen,)>("x")?;
    job(move || -> Tensor![Action] { no_grad(|| net.forward(&x, Mode::eval())) })
}

/// Two layers with a layer norm and SiLU each, and a softmax head.
pub(crate) fn classifier(inputs: &Inputs) -> Result<Job> {
    axes! { Seen, Class }
    let (first, second) = (linear::<Seen, Hidden>(inputs, 1)?, linear::<Hidden, Feature>(inputs, 2)?);
    let head = linear::<Feature, Class>(inputs, 3)?;
    let (gain1, shift1) = (inputs.get::<(Hidden,)>("gain1")?, inputs.get::<(Hidden,)>("shift1")?);
    let (gain2, shift2) = (inputs.get::<(Feature,)>("gain2")?, inputs.get::<(Feature,)>("shift2")?);
    let x = inputs.get::<(Seen,)>("x")?;
    job(move || {
        no_grad(|| {
            let hidden = tensor!(first.forward(&x).layer_norm(Hidden, gain1, shift1, 1e-5).silu());
            let features = tensor!(second.forward(&hidden).layer_norm(Feature, gain2, shift2, 1e-5).silu());
            head.forward(&features).softmax(Class)
        })
    })
}

pub(crate) fn gru_step(inputs: &Inputs) -> Result<Job> {
    axes! { Seen }
    let (x, state) = (inputs.get::<(Seen,)>("x")?, inputs.get::<(Hidden,)>("state")?);
    let cell = inputs.load(nn::GruCell::new(x.axis(Seen), Hidden, &mut seeded(0)))?;
    job(move || -> Tensor![Hidden] { no_grad(|| cell.forward(&x, &state)) })
}

/// The layer whose weight and bias have this number.
fn linear<In: Axis, Out: Axis>(inputs: &Inputs, number: usize) -> Result<nn::Linear<In, Out>> {
    let (weight, bias) = (inputs.get(&format!("w{number}"))?, inputs.get(&format!("b{number}"))?);
    Ok(nn::Linear::from_weights(&weight, Some(&bias)))
}

pub(crate) fn sgd(inputs: &Inputs) -> Result<Job> {
    let (x, y) = (inputs.get::<(B, Feature)>("x")?, inputs.get::<(B, Out)>("y")?);
    let mut w1 = inputs.get::<(Hidden, Feature)>("w1")?.requires_grad();
    let mut b1 = inputs.get::<(Hidden,)>("b1")?.requires_grad();
    let mut w2 = inputs.get::<(Out, Hidden)>("w2")?.requires_grad();
    let mut b2 = inputs.get::<(Out,)>("b2")?.requires_grad();
    job(move || {
        let loss =
            tensor!(((x.dot(w1, Feature) + b1).relu().dot(w2, Hidden) + b2 - y).square().mean([B, Out]));
        let grads = loss.backward();
        no_grad(|| {
            tensor! {
                w1 -= grads.of(&w1) * 0.01;
                b1 -= grads.of(&b1) * 0.01;
                w2 -= grads.of(&w2) * 0.01;
                b2 -= grads.of(&b2) * 0.01;
            }
        });
        loss
    })
}

//! One update of proximal policy optimisation, for discrete actions, with generalised advantage estimation.

use super::mlp::Mlp;
use shapewise::prelude::*;

axes! {
    /// The steps of a rollout.
    pub T,
    /// The environments that run side by side.
    #[independent]
    pub Env,
    /// What the agent sees.
    pub Seen,
    /// What it can do.
    pub Action,
    /// The width of its networks.
    pub Hidden,
    Value = 1,
    Sample = T * Env,
}

/// A policy, and an estimate of the reward to come.
#[derive(Module)]
pub struct Agent {
    actor: Mlp<Seen, Hidden, Action>,
    critic: Mlp<Seen, Hidden, Value>,
}

/// What happened while the agent acted.
pub struct Rollout {
    /// What it saw before each step.
    pub seen: Tensor![T, Env, Seen],
    /// What it did.
    pub actions: Tensor![T, Env; i64],
    /// What it got for that.
    pub rewards: Tensor![T, Env],
    /// Whether that ended the episode.
    pub done: Tensor![T, Env; bool],
    /// What it saw after the last step.
    pub last_seen: Tensor![Env, Seen],
}

const DISCOUNT: f32 = 0.99;
/// The λ of advantage estimation: 0 trusts the critic, and 1 the rewards.
const SMOOTHING: f32 = 0.95;
const CLIP: f32 = 0.2;
const VALUE_WEIGHT: f32 = 0.5;
const ENTROPY_WEIGHT: f32 = 0.01;
const MAX_GRADIENT_NORM: f64 = 0.5;

impl Rollout {
    // ANCHOR: advantages
    /// How much better each step went than `values` foretold. `last` is the value after the last step.
    pub fn advantages(&self, values: &Tensor![T, Env], last: &Tensor![Env]) -> Tensor![T, Env] {
        tensor! {
            let discount = self.done.if_else(0.0, DISCOUNT);
            let next = values.slice(T, 1..).concat(last.expand(T::of(1)), T);
            let mut advantages = self.rewards + discount * next - values;
            for t in (1..values.len(T)).rev() {
                let carried: [Env] = SMOOTHING * discount.select(T, t - 1) * advantages.select(T, t);
                advantages.view_mut().select(T, t - 1) += carried;
            }
            advantages
        }
    }
    // ANCHOR_END: advantages
}

impl Agent {
    /// An untrained agent.
    pub fn new(seen: Extent<Seen>, hidden: Extent<Hidden>, actions: Extent<Action>, rng: &mut Rng) -> Self {
        Self { actor: Mlp::new(seen, hidden, actions, rng), critic: Mlp::new(seen, hidden, Value, rng) }
    }

    /// The log-probability of each action.
    pub fn policy<N: Axis>(&self, seen: &Tensor![N, Seen]) -> Tensor![N, Action] {
        self.actor.forward(seen).log_softmax(Action)
    }

    /// The discounted reward that the critic expects.
    pub fn value<N: Axis>(&self, seen: &Tensor![N, Seen]) -> Tensor![N] {
        self.critic.forward(seen).squeeze(Value)
    }

    /// Learns from a rollout that this agent has just made, and returns the loss of each mini-batch.
    pub fn update(
        &mut self,
        rollout: &Rollout,
        epochs: usize,
        batch_size: usize,
        optimizer: &mut impl Optimizer,
        rng: &mut Rng,
    ) -> Vec<f32> {
        tensor! {
            let seen = rollout.seen.merge([T, Env], Sample);
            let actions = rollout.actions.merge([T, Env], Sample);
            // These are targets, through which no gradient may flow.
            let old = no_grad(|| self.policy(&seen).take(Action, actions));
            let values = no_grad(|| rollout.seen.lift(Seen, |seen| self.value(seen)));
            let advantages = rollout.advantages(&values, &no_grad(|| self.value(&rollout.last_seen)));
            let returns = (values + advantages).merge([T, Env], Sample);
            let advantages = advantages.merge([T, Env], Sample).standardize(Sample, 1e-8);
        }

        let mut losses = Vec::new();
        for _ in 0..epochs {
            let samples = (&seen, &actions, &old, &advantages, &returns);
            for (seen, actions, old, advantages, returns) in
                batches(samples, Sample, Sample::of(batch_size)).shuffled(rng)
            {
                // ANCHOR: loss
                tensor! {
                    let policy: [Sample, Action] = self.policy(&seen);
                    let ratio: [Sample] = (policy.take(Action, actions) - old).exp();
                    let gain = (ratio * advantages).minimum(ratio.clamp(1.0 - CLIP, 1.0 + CLIP) * advantages);
                    let entropy = -(policy.exp() * policy).sum(Action);
                    let value_loss = self.value(&seen).mse(returns);
                    let loss = VALUE_WEIGHT * value_loss - (gain + ENTROPY_WEIGHT * entropy).mean(Sample);
                }
                // ANCHOR_END: loss
                let mut gradients = loss.backward();
                gradients.clip_norm(MAX_GRADIENT_NORM);
                optimizer.step(self, &gradients);
                losses.push(loss.item());
            }
        }
        losses
    }
}

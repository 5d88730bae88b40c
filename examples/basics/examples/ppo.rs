//! Teaches a walker on a line to go to the middle. The update is in `src/recipes/ppo.rs`.

use shapewise::prelude::*;
use shapewise_examples::options;
use shapewise_examples::recipes::ppo::{Action, Agent, Env, Hidden, Rollout, Seen, T};

/// One episode of each walker, who may step left, stay, or step right. Its reward is minus its distance.
fn walk(agent: &Agent, walkers: Extent<Env>, steps: usize, device: Device, rng: &mut Rng) -> Rollout {
    let (mut seen, mut actions, mut rewards) = (Vec::new(), Vec::new(), Vec::new());
    tensor! {
        let mut place: [Env, Seen] = device.rand([walkers, Seen::of(1)], rng) * 2.0 - 1.0;
        for _ in 0..steps {
            let action = agent.policy(&place).categorical(Action, rng);
            seen.push(place.clone());
            place += 0.1 * (action - 1).cast::<f32>();
            rewards.push(-place.norm(Seen));
            actions.push(action);
        }
        let done = (device.index(T::of(steps)) == steps as i64 - 1).expand(walkers);
        Rollout {
            seen: stack(seen, T),
            actions: stack(actions, T),
            rewards: stack(rewards, T),
            done: [T, Env] = done,
            last_seen: place,
        }
    }
}

fn main() {
    let (device, rng) = (options::device("ppo"), &mut seeded(0));
    let mut agent = Agent::new(Seen::of(1), Hidden::of(32), Action::of(3), rng);
    agent.move_to(&device);
    let mut optimizer = optim::Adam::new(0.003);
    for round in 0..=30 {
        let rollout = no_grad(|| walk(&agent, Env::of(64), 20, device, rng));
        agent.update(&rollout, 4, 256, &mut optimizer, rng);
        if round % 5 == 0 {
            println!(
                "round {round:2}: an episode earns {:.2}",
                rollout.rewards.sum(T).mean(across(Env)).item()
            );
        }
    }
}

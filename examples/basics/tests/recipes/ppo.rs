use crate::{Outcome, loaded, open};
use shapewise::prelude::*;
use shapewise_examples::recipes::ppo::{Action, Agent, Hidden, Rollout, Seen};

axes! { Epoch }

fn agent(file: &Archive, when: &str) -> shapewise::Result<Agent> {
    loaded(Agent::new(Seen::of(4), Hidden::of(6), Action::of(2), &mut seeded(0)), file, when)
}

fn rollout(file: &Archive) -> shapewise::Result<Rollout> {
    Ok(Rollout {
        seen: file.get("seen")?,
        actions: file.get("actions")?,
        rewards: file.get("rewards")?,
        done: file.get("done")?,
        last_seen: file.get("last_seen")?,
    })
}

#[test]
fn the_advantages_match_pytorch() -> Outcome {
    for name in ["ppo", "ppo-equal"] {
        let file = open(name)?;
        let (agent, rollout) = (agent(&file, "before")?, rollout(&file)?);
        let values = rollout.seen.lift(Seen, |seen| agent.value(seen));
        assert_close!(rollout.advantages(&values, &agent.value(&rollout.last_seen)), file.get("advantages")?);
    }
    Ok(())
}

#[test]
pub fn an_update_matches_pytorch() -> Outcome {
    for name in ["ppo", "ppo-equal"] {
        let file = open(name)?;
        let (mut trained, expected, rollout) =
            (agent(&file, "before")?, agent(&file, "after")?, rollout(&file)?);

        let losses = trained.update(&rollout, 6, usize::MAX, &mut optim::Adam::new(0.05), &mut seeded(0));

        assert_close!(Tensor::from_vec(Epoch::of(6), losses)?, file.get("losses")?);
        assert_close!(trained.policy(&rollout.last_seen), expected.policy(&rollout.last_seen), atol = 1e-4);
        assert_close!(trained.value(&rollout.last_seen), expected.value(&rollout.last_seen), atol = 1e-4);
    }
    Ok(())
}

#[test]
pub fn mini_batches_cover_each_sample_once() -> Outcome {
    let file = open("ppo")?;
    let (mut agent, rollout) = (agent(&file, "before")?, rollout(&file)?);
    // With no learning, the losses of 35 samples in batches of 17, 17 and 1 average to that of the whole.
    let losses = agent.update(&rollout, 1, 17, &mut optim::Sgd::new(0.0), &mut seeded(0));
    let mean = tensor!([] = (17.0 * (losses[0] + losses[1]) + losses[2]) / 35.0);
    assert_eq!(losses.len(), 3);
    assert_close!(mean, file.get_sized("losses", Epoch::of(6))?.select(Epoch, 0));
    Ok(())
}

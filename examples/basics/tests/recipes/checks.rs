//! The examples are right programs: an audit finds nothing in them, and they leak nothing.

use crate::{Outcome, arms, kalman, kinematics, kmeans, llama, mlp, pinn, ppo, wgan};
use shapewise::prelude::*;
use shapewise_examples::gpt::{B, Config, Corpus, Gpt, Run, STORY, Settings, T};

#[track_caller]
fn audited<R>(run: impl FnOnce() -> R) -> R {
    let (outcome, report) = audit(run);
    assert!(!report.steps().is_empty());
    assert_eq!(report.findings(), []);
    outcome
}

#[test]
fn no_recipe_gives_a_finding() -> Outcome {
    audited(arms::every_step_matches_pytorch)?;
    audited(kalman::every_step_matches_numpy)?;
    audited(kinematics::every_step_matches_pytorch)?;
    audited(crate::graph::logits_gradients_and_steps_match_pytorch)?;
    audited(kmeans::every_round_matches_numpy)?;
    audited(llama::a_whole_sequence_and_its_gradient_match_transformers)?;
    audited(llama::pieces_through_the_cache_match_transformers)?;
    #[cfg(feature = "fft")]
    audited(crate::log_mel::the_filters_the_features_and_their_gradient_match_pytorch)?;
    audited(crate::lstm::logits_gradients_and_steps_match_pytorch)?;
    audited(mlp::any_axes_at_any_rank_match_pytorch)?;
    audited(pinn::every_step_matches_pytorch)?;
    audited(ppo::an_update_matches_pytorch)?;
    audited(ppo::mini_batches_cover_each_sample_once)?;
    audited(crate::unet::every_step_matches_pytorch)?;
    audited(wgan::every_step_matches_pytorch)
}

#[test]
fn nor_does_training_a_gpt_and_sampling_from_it() -> shapewise_examples::Result<()> {
    audited(|| {
        let corpus = Corpus::new(STORY, Device::cpu())?;
        let settings =
            Settings { batch: 2, context: 8, width: 16, heads: 2, layers: 1, ..Settings::default() };
        let mut run = Run::start(&corpus, settings)?;
        for temperature in [0.0, 0.7] {
            run.step()?;
            run.sample(vec![1, 2], temperature).take(3).try_for_each(|letter| letter.map(drop))?;
        }
        Ok(())
    })
}

#[test]
fn the_gpt_is_causal_and_keeps_its_sequences_apart() {
    let rng = &mut seeded(0);
    let model =
        Gpt::new(Config { vocabulary: 11, context: 8, width: 16, heads: 2, layers: 2, dropout: 0.1 }, rng);
    let ids = randint((B::of(3), T::of(8)), 0..11, rng);
    assert_causal(|ids| model.forward(ids, Mode::eval()), &ids, T);
    assert_independent(|ids| model.forward(ids, Mode::eval()), &ids, B);
}

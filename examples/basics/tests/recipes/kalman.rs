use crate::{Outcome, open};
use shapewise::ErrorKind;
use shapewise::prelude::*;
use shapewise_examples::recipes::kalman::{Gaussian, NoisyMap};

axes! { T, State, Next, Reading }

#[test]
pub fn every_step_matches_numpy() -> Outcome {
    for name in ["kalman", "kalman-equal"] {
        let file = open(name)?;
        let motion: NoisyMap<State, Next> = NoisyMap { matrix: file.get("f")?, noise: file.get("q")? };
        let sensor = NoisyMap { matrix: file.get("h")?, noise: file.get("r")? };
        let readings: Tensor![T, Reading; f64] = file.get("readings")?;
        let means: Tensor![T, State; f64] = file.get("means")?;
        let covariances: Tensor![T, State, Twin<State>; f64] = file.get("covariances")?;

        let mut belief = Gaussian { mean: file.get("x")?, covariance: file.get("p")? };
        for t in 0..readings.len(T) {
            belief = belief.predict(&motion).update(&sensor, &readings.select(T, t))?;
            assert_close!(belief.mean, means.select(T, t), rtol = 0.0, atol = 1e-10);
            assert_close!(belief.covariance, covariances.select(T, t), rtol = 0.0, atol = 1e-10);
        }
    }
    Ok(())
}

#[test]
fn a_certain_belief_and_a_perfect_sensor_are_an_error() {
    tensor! {
        let belief = Gaussian { mean: [State; f64] = [1.0], covariance: [State, Twin<State>; f64] = [[0.0]] };
        let sensor =
            NoisyMap { matrix: [Reading, State; f64] = [[1.0]], noise: [Reading, Twin<Reading>; f64] = [[0.0]] };
        let outcome = belief.update(&sensor, &([Reading; f64] = [2.0]));
    }
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Value);
}

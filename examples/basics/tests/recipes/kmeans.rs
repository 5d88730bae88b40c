use crate::{Outcome, fixture};
use shapewise::prelude::*;
use shapewise_examples::recipes::kmeans::{fit, nearest, spread_out};

axes! { Round, Point, Cluster, F }

#[test]
pub fn every_round_matches_numpy() -> Outcome {
    let file = Archive::open(fixture("kmeans.npz"))?;
    let points: Tensor![Point, F] = file.get("points")?;
    let history: Tensor![Round, Cluster, F] = file.get("history")?;

    let start = history.select(Round, 0);
    for (rounds, expected) in history.unstack(Round).into_iter().enumerate() {
        assert_close!(fit(&points, start.clone(), rounds), expected);
    }
    assert_close!(nearest(&points, &fit(&points, start, usize::MAX)), file.get("labels")?);
    Ok(())
}

#[test]
fn the_first_centres_are_distinct_points_while_there_are_any() {
    let points = tensor!([Point, F] = [[0.0], [0.0], [0.0], [0.0], [5.0], [9.0]]);
    for seed in 0..20 {
        let picked = |clusters| spread_out(&points, Cluster::of(clusters), &mut seeded(seed)).select(F, 0);
        assert_eq!(picked(3).sort(Cluster).to_vec(), [0.0, 5.0, 9.0]);
        assert!(picked(5).iter().all(|centre| [0.0, 5.0, 9.0].contains(&centre)));
    }
}

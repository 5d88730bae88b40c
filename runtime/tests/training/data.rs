//! Mini-batches and metrics.

use crate::support::{assert_panics, scratch};
use shapewise::prelude::*;

axes! { N = 7, B, F = 2, Sample }

#[test]
fn shuffled_batches_hold_each_example_once_with_its_label() {
    let (x, labels, rng) = (arange((F, N)), index(N), &mut seeded(0));
    let mut epoch = || {
        let (mut sizes, mut order) = (Vec::new(), Vec::new());
        for (x, labels) in batches((&x, &labels), N, B::of(3)).shuffled(rng) {
            let x: Tensor![F, B] = x;
            assert_eq!(x.select(F, 0).cast::<i64>().to_vec(), labels.to_vec());
            sizes.push(x.len(B));
            order.extend(labels.to_vec());
        }
        assert_eq!(sizes, [3, 3, 1]);
        order
    };
    let (mut first, second) = (epoch(), epoch());
    assert!(first != second && !first.is_sorted());
    first.sort_unstable();
    assert_eq!(first, [0, 1, 2, 3, 4, 5, 6]);
}

#[test]
fn batches_in_order_are_views_and_can_be_counted_skipped_and_cut_short() {
    let x = index(N);
    let all =
        |batches: &mut dyn Iterator<Item = Tensor![B; i64]>| batches.map(|x| x.to_vec()).collect::<Vec<_>>();
    let plain = batches(&x, N, B::of(3));
    assert!(plain.len() == 3 && plain.clone().all(|batch| batch.shares_storage(&x)));
    assert_eq!(all(&mut plain.clone().drop_last()), [[0, 1, 2], [3, 4, 5]]);
    let shuffled = plain.shuffled(&mut seeded(1));
    assert_eq!(all(&mut shuffled.clone().skip(1)), all(&mut shuffled.clone())[1..]);
    assert_eq!(batches(&x, N, B::of(100)).drop_last().len(), 0);
    assert_eq!(batches(&zeros(Sample::of(0)), Sample, B::of(2)).shuffled(&mut seeded(0)).count(), 0);
}

#[test]
fn batches_refuse_unequal_tensors_and_a_size_of_zero() {
    let (x, y) = (zeros((Sample::of(5), F)), zeros(Sample::of(4)));
    assert_panics(&["`Sample` has size 5 in [Sample=5, F=2], but 4"], || batches((&x, &y), Sample, B::of(2)));
    assert_panics(&["at least 1"], || batches(&x, Sample, B::of(0)));
}

#[test]
fn metrics_give_means_and_csv() {
    let mut metrics = Metrics::new();
    for (step, loss) in [(10, 4.0), (20, 1.0), (30, 2.5)] {
        metrics.set_step(step);
        metrics.log("loss", &tensor!([] = loss));
    }
    metrics.log("right, \"top 1\"", &tensor!([; i64] = 12));
    assert_eq!((metrics.mean("loss"), metrics.mean_of_last("loss", 2)), (Some(2.5), Some(1.75)));
    assert_eq!((metrics.mean("lost"), metrics.steps("loss")), (None, &[10, 20, 30][..]));
    let path = scratch("metrics").with_extension("csv");
    metrics.save_csv(&path).unwrap();
    let expected = "name,step,value\nloss,10,4\nloss,20,1\nloss,30,2.5\n\"right, \"\"top 1\"\"\",30,12\n";
    assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
}

#[test]
fn training_takes_an_independent_axis_with_nothing_extra() {
    axes! { #[independent] Example, #[independent] Batch, Channel = 2 }
    let x = tensor!([Example, Channel] = [[1.0, 8.0], [3.0, 4.0], [5.0, 0.0], [9.0, 2.0]]);
    let labels = tensor!([Example; i64] = [1, 0, 1, 0]);
    let (norm, mut metrics, rng) = (nn::BatchNorm::new(Channel), Metrics::new(), &mut seeded(0));
    for (x, labels) in batches((&x, &labels), Example, Batch::of(2)) {
        metrics.log("loss", &norm.forward(&x, Mode::train(rng)).cross_entropy(&labels, Channel));
    }
    // The logits are -1 and 1. In the first batch both labels are on the 1, and in the second both logits are equal.
    let expected = [(1.0 + (-2.0f64).exp()).ln(), 2.0f64.ln()];
    assert_eq!(metrics.values("loss").len(), 2);
    assert!(metrics.values("loss").iter().zip(expected).all(|(found, wanted)| (found - wanted).abs() < 1e-4));
}

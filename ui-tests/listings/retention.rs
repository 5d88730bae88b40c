use shapewise::prelude::*;

axes! { #[independent] B }

pub fn main() {
    let w = tensor!([] = 0.5).requires_grad();
    let validate = || tensor!((w * ones(B::of(1000))).square().mean_all());
    let before = Device::cpu().memory_in_use();

    // The bug: each loss keeps its graph, and each graph its batch of 4,000 bytes.
    let history: Vec<Tensor![]> = (0..100).map(|_| validate()).collect();
    assert!(live_graph_nodes() >= 100);
    assert!(Device::cpu().memory_in_use() >= before + 100 * 4000);
    drop(history);

    // The fix: `Metrics` keeps only numbers.
    let mut metrics = Metrics::new();
    for _ in 0..100 {
        metrics.log("loss", &validate());
    }
    assert_eq!(live_graph_nodes(), 0);
    assert_eq!(Device::cpu().memory_in_use(), before);
    assert_eq!(metrics.mean("loss"), Some(0.25));
}

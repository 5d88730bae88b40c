use crate::{Outcome, assert_same_weights, loaded, open};
use shapewise::prelude::*;
use shapewise_examples::recipes::graph::{Class, Classifier, Feature, Graph, Message, Node};

axes! { Step }

#[test]
pub fn logits_gradients_and_steps_match_pytorch() -> Outcome {
    for (name, message) in [("graph", 5), ("graph-equal", 6)] {
        let file = open(name)?;
        let graph = Graph { from: file.get("from")?, to: file.get("to")? };
        let (x, logits): (Tensor![Node, Feature], Tensor![Node, Class]) =
            (file.get("x")?, file.get("logits")?);
        let (labels, losses): (Tensor![Node; i64], Tensor![Step]) =
            (file.get("labels")?, file.get("losses")?);
        let new = |when| {
            let model =
                Classifier::new(x.axis(Feature), Message::of(message), logits.axis(Class), &mut seeded(0));
            loaded(model, &file, when)
        };
        let (mut model, mut optimizer) = (new("before")?, optim::Sgd::new(0.3));

        let (marked, slopes): (_, Tensor![Node, Feature]) = (x.clone().requires_grad(), file.get("slopes")?);
        let found = model.forward(&marked, &graph);
        assert_close!(found, logits);
        assert_close!(found.cross_entropy(&labels, Class).backward().of(&marked), slopes);

        for step in 0..losses.len(Step) {
            let loss = model.forward(&x, &graph).cross_entropy(&labels, Class);
            assert_close!(loss, losses.select(Step, step));
            optimizer.step(&mut model, &loss.backward());
        }
        assert_same_weights(&model, &new("after")?)?;
    }
    Ok(())
}
